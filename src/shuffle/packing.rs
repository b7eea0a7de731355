//! What the configuration says about the shuffle. Maps and reducers read it alike, and so agree.

use crate::conf::{Conf, keys};
use crate::error::Result;
use crate::wire::{Text, Writable, carries_bytes};

pub(crate) const HASH_PARTITIONER: &str = "org.apache.hadoop.mapred.lib.HashPartitioner";

pub(crate) struct ShuffleConf {
    pub key_class: String,
    pub value_class: String,
    /// A job key that makes Java code look inside keys.
    pub java_reads_keys: Option<&'static str>,
    /// A job key that makes Java code look inside values.
    pub java_reads_values: Option<&'static str>,
    /// Whether Java has a partitioner other than the default.
    pub java_partitions: bool,
    /// Whether records travel in blocks.
    pub packed: bool,
}

impl ShuffleConf {
    pub(crate) fn read(conf: &Conf) -> Result<Self> {
        let class = |key, fallback| -> Result<String> {
            Ok(conf.text(key)?.or(conf.text(fallback)?).unwrap_or_else(|| Text::CLASS.to_owned()))
        };
        let key_class = class(keys::MAP_OUTPUT_KEY_CLASS, keys::OUTPUT_KEY_CLASS)?;
        let value_class = class(keys::MAP_OUTPUT_VALUE_CLASS, keys::OUTPUT_VALUE_CLASS)?;

        let partitioner = conf.text(keys::PIPES_PARTITIONER)?;
        let java_partitions = partitioner.as_ref().is_some_and(|class| class != HASH_PARTITIONER);
        let is_on = |key| Ok(conf.flag(key)?.unwrap_or(false));
        let java_reads_values = first([keys::JAVA_MAPPER, keys::JAVA_REDUCER], is_on)?
            .or(first([keys::COMBINER, keys::NEW_API_COMBINER], |key| Ok(conf.text(key)?.is_some()))?)
            .or(java_partitions.then_some(keys::PIPES_PARTITIONER));
        let is_foreign = |key| Ok(conf.text(key)?.is_some_and(|class| class != format!("{key_class}$Comparator")));
        let java_reads_keys = java_reads_values.or(first([keys::SORT_COMPARATOR, keys::GROUP_COMPARATOR], is_foreign)?);

        // Skipping bad records counts them, and would skip whole blocks.
        let is_positive = |key| Ok(conf.parse::<i64>(key)?.unwrap_or(0) > 0);
        let skips = first([keys::MAP_SKIP_RECORDS, keys::REDUCE_SKIP_GROUPS], is_positive)?.is_some();
        let packed = conf.flag(keys::SHUFFLE_PACKED)?.unwrap_or(true)
            && partitioner.is_some()
            && java_reads_keys.is_none()
            && !skips
            && carries_bytes(&key_class)
            && carries_bytes(&value_class);
        Ok(Self { key_class, value_class, java_reads_keys, java_reads_values, java_partitions, packed })
    }
}

fn first(keys: [&'static str; 2], test: impl Fn(&'static str) -> Result<bool>) -> Result<Option<&'static str>> {
    for key in keys {
        if test(key)? {
            return Ok(Some(key));
        }
    }
    Ok(None)
}
