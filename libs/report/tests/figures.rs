//! Whatever names and numbers a chart is given, its file is XML with the names as text.

use lacuna_report::charts::{Chart, HeatMap, Histogram, Intervals, Lines, Mark, Scatter, Series};
use lacuna_report::{Part, Report, Section, counted};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use quick_xml::events::Event;

fn file(chart: &dyn Chart, title: &str) -> (String, String) {
    let mut section = Section::new(Part { name: "Part", stands_apart: false }, title);
    section.figure("name", "A caption.", chart);
    let report = Report {
        title: title.to_owned(),
        warnings: Vec::new(),
        answers: Vec::new(),
        sections: vec![section],
        methods: Vec::new(),
        notes: Vec::new(),
        models: Vec::new(),
        citations: Vec::new(),
    };
    report.files().swap_remove(0)
}

fn texts(svg: &str) -> Vec<String> {
    let mut reader = quick_xml::Reader::from_str(svg);
    let mut texts = Vec::new();
    loop {
        match reader.read_event().unwrap() {
            Event::Start(start) if start.name().as_ref() == "text" => {
                let text = reader.read_text(start.name()).unwrap();
                texts.push(
                    quick_xml::escape::unescape(&text).unwrap().trim_matches('\n').to_owned(),
                );
            }
            Event::Eof => return texts,
            _ => {}
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn names_stay_text(name in "[<>&\"'/.$^=a한س缘\u{301}]{1,40}", values in prop::collection::vec(prop_oneof![Just(0.5), 0.0..1.0], 0..5)) {
        let rows = vec![name.clone(); values.len()];
        let some = || values.iter().copied().map(Some);
        let charts: [&dyn Chart; 5] = [
            &Intervals { rows: rows.clone(), series: vec![Series::new(&name, some().map(|it| it.map(Mark::point)))], axis: "x", reference: None },
            &Lines { steps: rows.clone(), series: vec![Series::new(&name, some())], across: "x", up: "y" },
            &Histogram { series: vec![Series::new(&name, values.clone())], limits: [0.5, 0.5], axis: "x" },
            &HeatMap { rows, columns: vec![name.clone()], values: values.iter().copied().map(Some).collect(), across: "x", down: "y" },
            &Scatter::new(vec![Series::new(&name, values.iter().map(|&it| [it as f32; 2]))]),
        ];
        for chart in charts {
            let (path, svg) = file(chart, &name);
            prop_assert!(path.matches(['/', '.']).count() == 2 && texts(&svg).contains(&name), "{path} {svg}");
        }
    }
}

#[test]
fn thousands_are_set_apart() {
    assert_eq!([0, 999, 1000, 2_030_004].map(counted), ["0", "999", "1,000", "2,030,004"]);
}
