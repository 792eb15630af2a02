//! Recognises text files and archives, which would otherwise be misread as raw elements.

use std::path::Path;

use crate::device::Element;

/// How much of a file is looked at.
pub const SAMPLE_BYTES: u64 = 4096;

/// A format, its extensions, and the signatures that are long enough not to begin raw data by chance.
const CONTAINERS: [(&str, &str, &[&[u8]]); 8] = [
    ("a spreadsheet", "xlsx xls ods", &[b"\xd0\xcf\x11\xe0"]),
    ("an archive", "npz zip tar 7z", &[b"PK\x03\x04", b"7z\xbc\xaf"]),
    (
        "compressed",
        "gz tgz bz2 xz zst lz4",
        &[b"\x1f\x8b\x08", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18"],
    ),
    ("an HDF5, netCDF or MATLAB file", "h5 hdf5 nc mat", &[b"\x89HDF", b"MATLAB"]),
    ("a table", "parquet arrow feather sqlite", &[b"PAR1", b"ARROW1", b"SQLite format"]),
    ("a saved Python object or model", "pkl pickle pt pth safetensors onnx gguf", &[b"GGUF"]),
    (
        "an image",
        "png jpg jpeg gif bmp tif tiff webp pgm ppm pfm exr fits",
        &[b"\x89PNG", b"\xff\xd8\xff\xe0", b"\xff\xd8\xff\xe1", b"GIF8"],
    ),
    ("a sound or video", "wav flac mp3 mp4", &[b"RIFF", b"fLaC"]),
];

const TEXT_EXTENSIONS: &str = "csv tsv txt json jsonl ndjson toml yaml yml xml hex mtx";

/// `start` is the file's first bytes. The error names the format and the fix.
pub fn require_raw(path: &Path, start: &[u8], element: Element) -> Result<(), String> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_among = |extensions: &str| extensions.split(' ').any(|known| known == extension);
    let holds_bytes = element.bytes() == 1;
    if extension == "raw" || extension == "bin" && holds_bytes {
        return Ok(());
    }
    let container =
        CONTAINERS.iter().find(|(_, extensions, _)| is_among(extensions)).or_else(|| {
            CONTAINERS.iter().find(|row| row.2.iter().any(|signature| start.starts_with(signature)))
        });
    let text = text(start);
    // A kernel may hash or search text as bytes, but a list of numbers as text is a mistake.
    let is_misread_text = !holds_bytes
        && extension != "bin"
        && (is_among(TEXT_EXTENSIONS) || text.as_deref().is_some_and(|text| is_prose(start, text)));
    let format = match container {
        Some((format, ..)) => format,
        None if text.as_deref().is_some_and(lists_numbers) => "text that lists numbers",
        None if is_misread_text => "text",
        None => return Ok(()),
    };
    Err(format!(
        "this is {format}, not raw {element}; save the numbers as a .npy file with numpy.save, \
         or end the file's name in .raw if its bytes are the data"
    ))
}

/// The sample's characters, if they are mostly printable ASCII in units of one byte or two.
fn text(start: &[u8]) -> Option<String> {
    let pairs = || start.as_chunks().0.iter().copied();
    let readings = [
        String::from_utf8_lossy(start).into_owned(),
        String::from_utf16_lossy(&Vec::from_iter(pairs().map(u16::from_le_bytes))),
        String::from_utf16_lossy(&Vec::from_iter(pairs().map(u16::from_be_bytes))),
    ];
    let readings = readings.into_iter().map(|text| text.replace('\u{feff}', ""));
    readings.into_iter().find(|text| {
        let ascii = text.chars().filter(char::is_ascii).count();
        4 * ascii > 3 * text.chars().count()
            && !text.contains(|c: char| c.is_ascii_control() && !c.is_ascii_whitespace())
    })
}

/// A few printable bytes may be chance, and unmarked UTF-16 looks just like small `u16`.
fn is_prose(start: &[u8], text: &str) -> bool {
    let is_marked = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
    (is_marked || !start.contains(&0)) && (text.len() >= 16 || text.ends_with('\n'))
}

/// Whether there are several numbers, and they make up at least half of the fields.
fn lists_numbers(text: &str) -> bool {
    let fields = text.split(|c: char| c.is_whitespace() || ",;:|\"[]{}()".contains(c));
    let fields = Vec::from_iter(fields.filter(|field| !field.is_empty()));
    let is_number = |field: &str| match field.strip_prefix("0x") {
        Some(digits) => u128::from_str_radix(digits, 16).is_ok(),
        None => field.parse::<f64>().is_ok(),
    };
    let numbers = fields.iter().filter(|field| is_number(field)).count();
    numbers >= 2 && 2 * numbers >= fields.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Element::*;

    fn utf16(text: &str, convert: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(convert).collect()
    }

    #[test]
    fn text_and_containers_are_refused_with_their_cause() {
        for (name, start, element, cause) in [
            ("a.csv", &b"1,2,3,4\n"[..], U32, "lists numbers"),
            ("a.CSV", b"7", U32, "is text"),
            ("a.csv", b"\xef\xbb\xbfgr\xf6\xdfe\r\n1\r\n2\r\n", U8, "lists numbers"),
            ("a.json", b"{\"data\": [1, 2, 3]}", I8, "lists numbers"),
            ("a.bin", b"0.5\t-1e3\n", F32, "lists numbers"),
            ("a", b"0x10 0xff", U64, "lists numbers"),
            ("a.dat", b"deadbeef\ncafebabe\n", U16, "is text"),
            ("a.dat", &utf16("1;2\r\n", u16::to_le_bytes), U16, "lists numbers"),
            ("a.dat", &utf16("\u{feff}one\n", u16::to_be_bytes), U16, "is text"),
            ("a.xlsx", b"PK\x03\x04", U32, "a spreadsheet"),
            ("a.bin", b"PK\x03\x04", F32, "an archive"),
            ("a.npy", b"\x1f\x8b\x08\0", U32, "compressed"),
            ("a.pgm", b"P5 1 1 255 x", U8, "an image"),
        ] {
            let message = require_raw(Path::new(name), start, element).unwrap_err();
            assert!(message.contains(cause) && message.contains(".npy"), "{name}: {message}");
        }
    }

    #[test]
    fn raw_elements_and_text_for_a_buffer_of_bytes_are_taken() {
        for (name, start, element) in [
            ("a.bin", &b"The quick brown fox jumps over.\n"[..], U32),
            ("a.raw", b"1,2,3,4\n", U32),
            ("a.bin", b"1,2,3,4\n", U8),
            ("a.bin", b"\x1f\x8b\x08\0", U8),
            ("a.txt", b"In 1851 there were 2 whales.\n", U8),
            ("a.txt", b"31415926535897932384", U8),
            ("a.dat", b"1\0\0\0 \0\0\x002\0\0\0", U32),
            ("a.dat", &utf16("small sixteen-bit samples", u16::to_le_bytes), U16),
            ("a.f32", &12.14f32.to_le_bytes(), F32),
            ("a", bytemuck::cast_slice(&[0.8f32; 16]), F32),
        ] {
            assert_eq!(require_raw(Path::new(name), start, element), Ok(()), "{name}");
        }
    }
}
