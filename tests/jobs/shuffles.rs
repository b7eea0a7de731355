//! Jobs that exercise key types and the shuffle.

use hyperpipes::{Grouped, Groups, Input, Long, Null, Output, Result, Task, Text};

type Lines = Input<(Long, Text)>;

fn fields(line: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b'\t', line).map_or((line, &[]), |tab| (&line[..tab], &line[tab + 1..]))
}

/// `number<TAB>value` lines, keyed by the number.
pub fn long_keys(_: &Task, lines: &mut Lines, out: &mut Output<Long, Text>) -> Result {
    while let Some((_, line)) = lines.next()? {
        let (key, value) = fields(line);
        out.emit(str::from_utf8(key)?.parse::<i64>()?, value)?;
    }
    Ok(())
}

pub fn keys_only(_: &Task, lines: &mut Lines, out: &mut Output<Text, Null>) -> Result {
    while let Some((_, line)) = lines.next()? {
        out.emit(line, ())?;
    }
    Ok(())
}

/// `name<TAB>time` lines.
pub fn by_time(_: &Task, lines: &mut Lines, out: &mut Output<Grouped<Text, Long>, Null>) -> Result {
    while let Some((_, line)) = lines.next()? {
        let (name, time) = fields(line);
        out.emit((name, str::from_utf8(time)?.parse::<i64>()?), ())?;
    }
    Ok(())
}

/// One line for each name, with its times in the order that they came.
pub fn histories(_: &Task, groups: &mut Groups<Grouped<Text, Long>, Null>, out: &mut Output<Text, Text>) -> Result {
    while let Some(((name, _), mut entries)) = groups.next()? {
        let mut times = Vec::new();
        while let Some(((_, time), ())) = entries.next_entry()? {
            times.push(time.to_string());
        }
        out.emit(name, times.join(","))?;
    }
    Ok(())
}

pub fn line_lengths(_: &Task, lines: &mut Lines, out: &mut Output<Text, Long>) -> Result {
    while let Some((_, line)) = lines.next()? {
        out.emit(line, line.len() as i64)?;
    }
    Ok(())
}

/// Emits and counts only after the last key, whether or not there was one.
pub fn totals(task: &Task, groups: &mut Groups<Text, Long>, out: &mut Output<Text, Long>) -> Result {
    let mut total = 0;
    while let Some((_, lengths)) = groups.next()? {
        total = lengths.fold(total, |sum, length| sum + length)?;
    }
    task.counter("test", "reducers").add(1);
    Ok(out.emit("total", total)?)
}

/// Each line is `RECORDS KEYS VALUE_BYTES`, and asks for that many records.
pub fn generate(_: &Task, lines: &mut Lines, out: &mut Output<Text, Text>) -> Result {
    while let Some((_, line)) = lines.next()? {
        let numbers = str::from_utf8(line)?.split(' ').map(str::parse).collect::<Result<Vec<u64>, _>>()?;
        let value = vec![b'v'; numbers[2] as usize];
        for record in 0..numbers[0] {
            out.emit(itoa::Buffer::new().format(record.wrapping_mul(2_654_435_761) % numbers[1]), &value)?;
        }
    }
    Ok(())
}

/// Counts groups and values, and checks that keys rise.
pub fn count_values(task: &Task, groups: &mut Groups<Text, Text>, _: &mut Output<Text, Text>) -> Result {
    let (keys, values, mut last) = (task.counter("test", "keys"), task.counter("test", "values"), Vec::new());
    while let Some((key, group)) = groups.next()? {
        assert!(keys.get() == 0 || *last < *key, "keys must rise");
        key.clone_into(&mut last);
        keys.add(1);
        values.add(group.fold(0, |count, _| count + 1)?);
    }
    Ok(())
}

/// Looks each line up in the side file `names`, of `key<TAB>name` lines.
pub fn join_side_file(_: &Task, lines: &mut Lines, out: &mut Output<Text, Text>) -> Result {
    let file = std::fs::read("names")?;
    let names: std::collections::HashMap<_, _> = file.split(|&byte| byte == b'\n').map(fields).collect();
    while let Some((_, line)) = lines.next()? {
        out.emit(line, names.get(line).copied().unwrap_or(b"?"))?;
    }
    Ok(())
}
