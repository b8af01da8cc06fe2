//! Turns a file's bytes into text, and edited text back into bytes.

use std::sync::Arc;

use encoding_rs::Encoding;

use crate::model::{Error, Place, SourceFile, Span};

pub struct Decoded {
    pub file: Arc<SourceFile>,
    /// The encoding that the bytes had. A byte order mark wins over the one that was asked for.
    pub encoding: &'static Encoding,
    /// An error at the first bytes that do not fit that encoding.
    pub error: Option<Error>,
}

/// Bytes that `decode` gives this text from. What the encoding cannot hold goes as UTF-8, marked by a BOM.
pub fn encoded_as(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    // GBK is decoded as GB18030, which has every character.
    let encoding = if encoding == encoding_rs::GBK { encoding_rs::GB18030 } else { encoding };
    match encoding.encode(text) {
        (bytes, used, false) if used == encoding => bytes.into_owned(),
        _ => format!("\u{feff}{}", text.trim_start_matches('\u{feff}')).into_bytes(),
    }
}

pub fn decode(path: &str, bytes: &[u8], encoding: &'static Encoding) -> Decoded {
    let (text, actual, malformed) = encoding.decode(bytes);
    let mut file = SourceFile::new(path, text.into_owned());
    Arc::make_mut(&mut file).has_byte_order_mark = Encoding::for_bom(bytes).is_some();
    let replaced = malformed.then(|| file.text.find(char::REPLACEMENT_CHARACTER)).flatten();
    let error = file.text.find('\0').or(replaced).map(|at| {
        Error::new(format!("the file is not {} text", actual.name()))
            .help("save it as UTF-8; or, if all the scripts share one encoding, name it in sqldag.yml: `encoding: gbk`")
            .at(Place::new(&file, Span::new(at, at + 1)))
    });
    Decoded { file, encoding: actual, error }
}
