//! Step 3: split the sources that are not gaps into training and test words.

use lacuna_learn::random::Random;

pub struct Split {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

impl Split {
    pub fn new(words: usize, seed: u32) -> Self {
        let mut train = Random::new(seed).permutation(words);
        let test = train.split_off(words * 4 / 5);
        Self { train, test }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// How many words were held out how many times, over the paper's 100 seeds.
    fn count_times_held_out(words: usize) -> String {
        let times = (0..100).flat_map(|seed| Split::new(words, seed).test).counts();
        times
            .into_values()
            .counts()
            .into_iter()
            .sorted()
            .map(|(times, words)| format!("{times}:{words}"))
            .join(" ")
    }

    #[test]
    fn the_papers_table_2_is_reproduced() {
        assert_eq!(
            count_times_held_out(209),
            "9:2 12:2 13:3 14:6 15:9 16:15 17:17 18:16 19:21 20:31 21:16 22:11 23:19 24:16 25:8 26:4 27:5 28:6 29:2"
        );
        assert_eq!(
            count_times_held_out(235),
            "8:1 9:1 11:2 12:2 14:9 15:7 16:17 17:22 18:19 19:31 20:22 21:30 22:13 23:16 24:14 25:10 26:7 27:4 28:6 29:1 32:1"
        );
    }
}
