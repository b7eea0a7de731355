//! One Parquet file: blocks as row groups, then our index of the blocks, then Parquet's footer.
//!
//! The footer is for other tools. We read through the index, which is small and holds each block's checksum.

use std::io::Write;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::WriterProperties;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::{ColumnDescPtr, TypePtr};

use super::block::{BlockInfo, FEWEST_SAMPLES, PackedBlock, append_string, spread};
use super::manifest::{DataFile, Extent, Row, damaged};
use crate::error::{Error, IoContext, Result};
use crate::files::{FileReader, FileWriter, Location};
use crate::table::fields::Fields;
use crate::wire::vint;

static SCHEMA: LazyLock<TypePtr> = LazyLock::new(|| {
    let schema = "message cells {
        required binary row; required binary family (STRING); required binary qualifier;
        required int64 timestamp; required binary value; required int32 change;
    }";
    Arc::new(parse_message_type(schema).expect("the schema is well formed"))
});

const SAMPLE_EVERY_BYTES: u64 = 2 << 20;
/// Longer rows would swell the footer.
const LONGEST_ROW_IN_STATISTICS: usize = 128;
const MAX_TAIL_BYTES: u64 = 1 << 30;

pub(super) struct DataFileWriter {
    path: Location,
    file: Box<dyn FileWriter>,
    /// Writes into memory, from where each block goes to the file once it has its checksum.
    parquet: SerializedFileWriter<Vec<u8>>,
    /// The family's name as one entry of a page.
    family: Vec<u8>,
    size: u64,
    blocks: Vec<BlockInfo>,
    samples: Vec<Row>,
}

impl DataFileWriter {
    pub fn create(path: Location, family_name: &str) -> Result<Self> {
        let properties = WriterProperties::builder().set_offset_index_disabled(true).build();
        let parquet = SerializedFileWriter::new(Vec::new(), SCHEMA.clone(), Arc::new(properties))
            .map_err(|cause| unwritable(&path, cause))?;
        let mut family = Vec::new();
        append_string(&mut family, family_name.as_bytes());
        Ok(Self { file: path.create()?, path, parquet, family, size: 0, blocks: Vec::new(), samples: Vec::new() })
    }

    pub fn append(&mut self, mut block: PackedBlock) -> Result {
        self.append_row_group(&mut block).map_err(|cause| unwritable(&self.path, cause))?;
        let offset = self.size;
        let crc = self.drain()?;
        self.blocks.push(BlockInfo { offset, length: (self.size - offset) as u32, crc, ..block.info });
        self.samples.extend(block.samples);
        Ok(())
    }

    /// Also notes where each of the block's pages starts.
    fn append_row_group(&mut self, PackedBlock { info, pages, .. }: &mut PackedBlock) -> Result<(), ParquetError> {
        let families = self.family.repeat(info.records as usize);
        let family_page = Bytes::from(lz4_flex::compress(&families));
        let Extent { first_row: Row(first), last_row: Row(last), oldest, newest, .. } = &info.extent;
        let strings = |least: &[u8], most: &[u8]| {
            Statistics::byte_array(Some(least.into()), Some(most.into()), None, Some(0), false)
        };
        let columns = [
            (Some(0), (first.len().max(last.len()) <= LONGEST_ROW_IN_STATISTICS).then(|| strings(first, last))),
            (None, Some(strings(&self.family[4..], &self.family[4..]))),
            (Some(1), None),
            (Some(2), Some(Statistics::int64(Some(*oldest), Some(*newest), None, Some(0), false))),
            (Some(3), None),
            (Some(4), None),
        ];
        let descriptions = self.parquet.schema_descr().columns().to_vec();
        let mut end = self.parquet.bytes_written() as u64 - self.size;
        let mut group = self.parquet.next_row_group()?;
        for ((ours, statistics), description) in columns.into_iter().zip(descriptions) {
            let (page, plain) =
                ours.map_or((&family_page, families.len()), |n| (&pages[n], info.pages[n].plain as usize));
            let (chunk, summary) = column_chunk(description, page.clone(), plain, info.records, statistics)?;
            group.append_column(&chunk, summary)?;
            end += chunk.len() as u64;
            if let Some(n) = ours {
                info.pages[n].start = end as u32 - info.pages[n].stored;
            }
        }
        group.close()?;
        Ok(self.parquet.flush()?)
    }

    /// Moves what Parquet has written to the file, and returns its checksum.
    fn drain(&mut self) -> Result<u32> {
        let bytes = std::mem::take(self.parquet.inner_mut());
        self.file.write_all(&bytes).context(format_args!("cannot write {}", self.path))?;
        self.size += bytes.len() as u64;
        Ok(crc32fast::hash(&bytes))
    }

    /// Makes the file durable and describes it. It must hold a block.
    pub fn finish(mut self, family: u16) -> Result<DataFile> {
        let mut index = Vec::new();
        vint::put(&mut index, self.blocks.len() as i64);
        self.blocks.iter().for_each(|block| block.encode(&mut index));
        let written = self.parquet.write_all(&index).map_err(ParquetError::from);
        written.and_then(|()| self.parquet.finish()).map_err(|cause| unwritable(&self.path, cause))?;
        let index_offset = self.size;
        let tail_crc = self.drain()?;
        self.file.finish().context(format_args!("cannot write {}", self.path))?;

        let extents = self.blocks.iter().map(|block| block.extent.clone());
        let extent = extents.reduce(|all, next| Extent {
            first_row: all.first_row,
            last_row: next.last_row,
            oldest: all.oldest.min(next.oldest),
            newest: all.newest.max(next.newest),
            deletes: all.deletes || next.deletes,
        });
        let plain_size: u64 = self.blocks.iter().map(BlockInfo::plain_size).sum();
        let samples = ((plain_size / SAMPLE_EVERY_BYTES) as usize).max(FEWEST_SAMPLES);
        Ok(DataFile {
            name: self.path.name().to_owned(),
            family,
            size: self.size,
            index_offset,
            tail_crc,
            plain_size,
            largest_block: self.blocks.iter().map(BlockInfo::plain_size).max().unwrap_or_default() as u32,
            extent: extent.expect("a file holds a block"),
            samples: spread(&self.samples, samples, tail_crc).cloned().collect(),
            compacted: false,
        })
    }
}

/// A column chunk of one page.
fn column_chunk(
    description: ColumnDescPtr,
    compressed: Bytes,
    plain_size: usize,
    records: u32,
    statistics: Option<Statistics>,
) -> Result<(Bytes, ColumnCloseResult), ParquetError> {
    let mut chunk = TrackedWrite::new(Vec::with_capacity(compressed.len() + 64));
    let page = Page::DataPage {
        buf: compressed,
        num_values: records,
        encoding: Encoding::PLAIN,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    let written = SerializedPageWriter::new(&mut chunk).write_page(CompressedPage::new(page, plain_size))?;
    let mut metadata = ColumnChunkMetaData::builder(description)
        .set_compression(Compression::LZ4_RAW)
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
        .set_num_values(records.into())
        .set_data_page_offset(0)
        .set_total_compressed_size(written.compressed_size as i64)
        .set_total_uncompressed_size(written.uncompressed_size as i64);
    if let Some(statistics) = statistics {
        metadata = metadata.set_statistics(statistics);
    }
    let summary = ColumnCloseResult {
        bytes_written: written.bytes_written,
        rows_written: records.into(),
        metadata: metadata.build()?,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok((chunk.into_inner()?.into(), summary))
}

fn unwritable(path: &Location, cause: ParquetError) -> Error {
    Error::Store(format!("cannot write {path}: {cause}"))
}

/// Checks the file against its entry in the manifest, and reads its index.
pub(super) fn read_index(path: &Location, reader: &dyn FileReader, file: &DataFile) -> Result<Vec<BlockInfo>> {
    if reader.size() != file.size || file.size - file.index_offset > MAX_TAIL_BYTES {
        return Err(damaged(path, format_args!("it holds {} bytes, and should hold {}", reader.size(), file.size)));
    }
    let mut tail = vec![0; (file.size - file.index_offset) as usize];
    reader.read_exact_at(&mut tail, file.index_offset).context(format_args!("cannot read {path}"))?;
    if crc32fast::hash(&tail) != file.tail_crc {
        return Err(damaged(path, "the checksum of its index and footer is wrong"));
    }
    let (mut fields, mut offset) = (Fields(&tail), 0);
    let blocks = fields.number::<u32>().and_then(|count| {
        let mut next = || BlockInfo::decode(&mut fields, offset).inspect(|block| offset += u64::from(block.length));
        (0..count).map(|_| next()).collect()
    });
    blocks.filter(|_| offset == file.index_offset).ok_or_else(|| damaged(path, "its index is malformed"))
}
