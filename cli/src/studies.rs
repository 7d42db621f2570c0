//! The studies that this binary offers.

use lacuna_study::Studies;

pub const STUDIES: Studies = Studies(&[&lacuna_gaps::Gaps, &lacuna_lexify::Lexify]);
