//! Each kind of function that a job can have.

use std::sync::mpsc::{Sender, channel};

use hyperpipes::*;

type Lines = Input<(Long, Text)>;

fn words(_: &Task, lines: &mut Lines, out: &mut Output<Text, Long>) -> Result {
    while let Some((_, line)) = lines.next()? {
        line.split(|&byte| byte == b' ').try_for_each(|word| out.emit(word, 1))?;
    }
    Ok(())
}

fn cell<'a>(row: &'a str, family: &'a str, qualifier: &'a str, value: &'a str) -> Cell<'a> {
    Cell { row: row.as_bytes(), family, qualifier: qualifier.as_bytes(), value: value.as_bytes(), ..Cell::default() }
}

#[test]
fn a_combiner_shrinks_the_shuffle_and_finishes_in_the_reducer() -> Result {
    let job = Job::new(words).combine(|sum, count| *sum += count);
    let run = Harness::new(job).lines(["to be to", "to"]).lines(["be"]).run()?;
    assert_eq!(run.text(), "be\t2\nto\t3\n");
    assert_eq!(run.counter("hyperpipes", "MAP_OUTPUT_RECORDS"), 5);
    assert_eq!(run.counter("hyperpipes", "REDUCE_INPUT_RECORDS"), 3);
    Ok(())
}

#[test]
fn values_that_a_reducer_leaves_unread_are_skipped() -> Result {
    fn first_only(_: &Task, groups: &mut Groups<Text, Long>, out: &mut Output<Text, Bool>) -> Result {
        while let Some((word, mut counts)) = groups.next()? {
            out.emit(word, word != b"b" && counts.next()?.is_some())?;
        }
        assert!(groups.next()?.is_none());
        Ok(())
    }
    for packed in [true, false] {
        let harness = Harness::new(Job::new(words).reduce(first_only)).conf("hyperpipes.shuffle.packed", packed);
        assert_eq!(harness.lines(["a a a b b c"]).run()?.text(), "a\ttrue\nb\tfalse\nc\ttrue\n");
    }
    Ok(())
}

#[test]
fn a_jobs_own_partitioner_is_used_and_checked() -> Result {
    let by_length = || Harness::new(Job::new(words).partition_by(|word, _| word.len() as u32)).lines(["bb a cc"]);
    assert_eq!(by_length().reducers(3).run()?.parts(), [&b""[..], b"a\t1\n", b"bb\t1\ncc\t1\n"]);
    let error = by_length().reducers(2).run().err().unwrap().to_string();
    assert!(error.contains("chose reducer 2, but there are only 2"), "{error}");
    Ok(())
}

struct Countdown(i32);

impl RecordReader<Int, Double> for Countdown {
    fn next(&mut self) -> Result<Option<(i32, f64)>> {
        self.0 -= 1;
        Ok((self.0 >= 0).then_some((self.0, f64::from(self.0) / 2.0)))
    }
}

struct Log(Sender<String>);

impl RecordWriter<Int, Double> for Log {
    fn write(&mut self, key: i32, value: f64) -> Result {
        Ok(self.0.send(format!("{key}={value}"))?)
    }

    fn finish(&mut self) -> Result {
        Ok(self.0.send("finish".into())?)
    }
}

fn copy<K: Key, V: Writable>(_: &Task, input: &mut Input<(K, V)>, out: &mut Output<K, V>) -> Result {
    while let Some((key, value)) = input.next()? {
        out.write(key, value)?;
    }
    Ok(())
}

#[test]
fn a_job_can_bring_its_own_reader_and_writer() -> Result {
    let (sender, log) = channel();
    let job = Job::with_reader(|_, split| Ok(Countdown(split.len() as i32)), copy::<Int, Double>);
    Harness::new(job.writer(move |_| Ok(Log(sender.clone())))).split("abc").run()?;
    assert_eq!(log.iter().collect::<Vec<_>>(), ["0=0", "1=0.5", "2=1", "finish"]);
    Ok(())
}

#[test]
fn typed_records_sort_and_print_as_in_java() -> Result {
    let records = [(1e7, [0xffu8, 0]), (-0.0, [1, 2]), (f64::NAN, [0, 0]), (0.0, [3, 4]), (-2.5, [5, 6])];
    let run = Harness::new(Job::new(copy::<Double, Binary>)).records::<Double, Binary>(records).run()?;
    assert_eq!(run.text(), "-2.5\t05 06\n-0.0\t01 02\n0.0\t03 04\n1.0E7\tff 00\nNaN\t00 00\n");
    Ok(())
}

#[test]
fn input_of_other_classes_is_refused_by_name() {
    let error = Harness::new(Job::new(words)).records::<Int, Text>([(1, "a")]).run().err().unwrap().to_string();
    assert!(error.contains("LongWritable") && error.contains("IntWritable"), "{error}");
}

#[test]
fn rows_are_whole_across_batches() -> Result {
    fn widths(_: &Task, rows: &mut Input<Rows>, out: &mut Output<Text, Long>) -> Result {
        while let Some(row) = rows.next()? {
            assert!(row.cells().all(|cell| cell.row == row.key()));
            out.emit(row.key(), row.cells().len() as i64)?;
        }
        Ok(())
    }
    // The harness serves batches of ten cells.
    let names: Vec<_> = (0..40).map(|number| format!("{number:02}")).collect();
    for sizes in [[4, 4, 4], [10, 10, 1], [1, 35, 4]] {
        let row = |(row, size): (&'static str, usize)| names[..size].iter().map(move |name| cell(row, "f", name, ""));
        let run = Harness::new(Job::new(widths))
            .reducers(0)
            .cells(["a", "b", "c"].into_iter().zip(sizes).flat_map(row))
            .run()?;
        assert_eq!(run.text(), format!("a\t{}\nb\t{}\nc\t{}\n", sizes[0], sizes[1], sizes[2]));
    }
    Ok(())
}

#[test]
fn a_task_looks_rows_up_and_writes_puts_and_deletes() -> Result {
    fn rename(task: &Task, cells: &mut Input<Cells>, table: &mut TableWriter) -> Result {
        let mut names = task.table("names")?.families(["name"]);
        let found = names.rows(["2", "1", "missing", "2"])?;
        assert_eq!(
            found.iter().map(|row| (row.key(), row.cells().len())).collect::<Vec<_>>(),
            [(&b"1"[..], 1), (b"2", 1)]
        );
        while let Some(cell) = cells.next()? {
            table.delete_row(cell.row)?;
            if let Some(name) = found.get(cell.value).and_then(|row| row.get("name", "")) {
                table.put(cell.row, "f", "name", name.value)?;
                table.put_at(cell.row, "f", "id", -7, cell.value)?;
            }
        }
        Ok(())
    }
    for reducers in [0, 1] {
        let names = [
            cell("1", "name", "", "one"),
            cell("1", "other", "", ""),
            cell("2", "name", "", "two"),
            cell("3", "name", "", ""),
        ];
        let harness = Harness::new(Job::new(rename)).reducers(reducers).table("names", names);
        let run = harness.cells([cell("a", "f", "", "2"), cell("b", "f", "", "9")]).run()?;
        let (now, just_before) = (Harness::TIMESTAMP, Harness::TIMESTAMP - 1_000_000);
        let expected = [
            (Change::DeleteRow, cell("a", "", "", ""), just_before),
            (Change::Put, cell("a", "f", "name", "two"), now),
            (Change::Put, cell("a", "f", "id", "2"), -7),
            (Change::DeleteRow, cell("b", "", "", ""), just_before),
        ];
        let expected = expected.map(|(change, cell, timestamp)| Mutation { change, cell: Cell { timestamp, ..cell } });
        assert_eq!(run.mutations().collect::<Vec<_>>(), expected);
    }
    Ok(())
}
