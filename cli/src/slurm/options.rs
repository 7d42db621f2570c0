//! What the options in `--slurm`, and the `SBATCH_*` variables that they override, request.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

/// An option of `sbatch`, and the variable that gives its default.
struct OptionName {
    long: &'static str,
    short: Option<&'static str>,
    variable: &'static str,
}

const CLUSTERS: OptionName = OptionName::new("--clusters", Some("-M"), "SBATCH_CLUSTERS");
const PARTITION: OptionName = OptionName::new("--partition", Some("-p"), "SBATCH_PARTITION");
/// Each value is a list of `[TYPE:]COUNT`.
const GPU_COUNTS: [OptionName; 4] = [
    OptionName::new("--gpus", Some("-G"), "SBATCH_GPUS"),
    OptionName::new("--gpus-per-node", None, "SBATCH_GPUS_PER_NODE"),
    OptionName::new("--gpus-per-socket", None, "SBATCH_GPUS_PER_SOCKET"),
    OptionName::new("--gpus-per-task", None, "SBATCH_GPUS_PER_TASK"),
];
/// Each value is a list such as `gpu:h100:1,tmp:10G` or `cpu=4,gres/gpu=1`.
const RESOURCE_LISTS: [OptionName; 2] = [
    OptionName::new("--gres", None, "SBATCH_GRES"),
    OptionName::new("--tres-per-task", None, "SBATCH_TRES_PER_TASK"),
];
/// MPS and shards are fractions of a GPU.
const GPU_RESOURCES: [&str; 3] = ["gpu", "mps", "shard"];

impl OptionName {
    const fn new(long: &'static str, short: Option<&'static str>, variable: &'static str) -> Self {
        Self { long, short, variable }
    }
}

pub struct SbatchOptions {
    pub arguments: Vec<String>,
    variables: BTreeMap<String, String>,
}

impl SbatchOptions {
    /// `variables` is the environment that `sbatch` will inherit.
    pub fn parse(text: &str, variables: BTreeMap<String, String>) -> Result<Self> {
        let arguments =
            shlex::split(text).context("a quotation mark in --slurm is never closed")?;
        Ok(Self { arguments, variables })
    }

    pub fn requests_gpu(&self) -> bool {
        let is_nonzero = |entry: &&str| entry.rsplit([':', '=']).next() != Some("0");
        let is_gpu = |entry: &&str| {
            let resource = entry.split([':', '=', '/']).find(|&part| part != "gres");
            resource.is_some_and(|resource| GPU_RESOURCES.contains(&resource))
        };
        let counts = GPU_COUNTS.iter().flat_map(|name| self.get_list(name));
        let resources = RESOURCE_LISTS.iter().flat_map(|name| self.get_list(name));
        counts.chain(resources.filter(is_gpu)).any(|entry| is_nonzero(&entry))
    }

    /// Empty for the default cluster.
    pub fn get_clusters(&self) -> impl Iterator<Item = &str> {
        self.get_list(&CLUSTERS)
    }

    pub fn has_several_partitions(&self) -> bool {
        self.get_list(&PARTITION).count() > 1
    }

    /// The comma-separated entries of the option's last occurrence, or else of its variable.
    fn get_list(&self, name: &OptionName) -> impl Iterator<Item = &str> + use<'_> {
        let mut value = self.variables.get(name.variable).map(String::as_str);
        let mut arguments = self.arguments.iter().map(String::as_str);
        while let Some(argument) = arguments.next() {
            if argument == name.long || Some(argument) == name.short {
                value = arguments.next();
            } else {
                let long_value =
                    argument.strip_prefix(name.long).and_then(|rest| rest.strip_prefix('='));
                let short_value = name.short.and_then(|short| argument.strip_prefix(short));
                value = long_value.or(short_value).or(value);
            }
        }
        value.unwrap_or_default().split(',').filter(|entry| !entry.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, variables: &[(&str, &str)]) -> SbatchOptions {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        SbatchOptions::parse(text, variables.collect()).unwrap()
    }

    #[test]
    fn options_request_a_gpu_by_resource_name() {
        for text in [
            "--partition=a --gres=gpu:1",
            "--gres gpu",
            "--gres=tmp:10G,gpu:h100:1",
            "--gres=shard:2",
            "--gpus-per-task=1",
            "--gpus a100:2",
            "-G1",
            "-G 1",
            "--tres-per-task=cpu=4,gres/gpu=1",
            "--tres-per-task gres/gpu:a100=1",
            "--tres-per-task=gres:gpu:1",
        ] {
            assert!(parse(text, &[]).requests_gpu(), "{text}");
        }
        for text in [
            "--partition=gpu -c 4",
            "--gres=gpu:0",
            "--gpus=0",
            "--gres=gpumem:10G",
            "--gres-flags=enforce-binding",
            "--tres-per-task=cpu=4",
            "--gres=gpu:1 --gres=none",
        ] {
            assert!(!parse(text, &[]).requests_gpu(), "{text}");
        }
    }

    #[test]
    fn variables_apply_unless_an_option_overrides_them() {
        for variable in [
            ("SBATCH_GRES", "gpu:1"),
            ("SBATCH_GPUS", "1"),
            ("SBATCH_GPUS_PER_NODE", "h100:1"),
            ("SBATCH_GPUS_PER_TASK", "1"),
            ("SBATCH_TRES_PER_TASK", "gres/gpu=1"),
        ] {
            assert!(parse("-c 4", &[variable]).requests_gpu(), "{variable:?}");
        }
        assert!(!parse("--gres=none", &[("SBATCH_GRES", "gpu:1")]).requests_gpu());
        assert!(!parse("", &[("SBATCH_GPUS", "")]).requests_gpu());
        assert!(parse("-M a,b", &[("SBATCH_CLUSTERS", "c")]).get_clusters().eq(["a", "b"]));
    }
}
