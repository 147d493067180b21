//! `CSV.parse`. `js/globals/csv.js` checks the options, and has `CSV.stringify`.

mod delimiter;
mod records;

use rquickjs::{Array, Atom, Ctx, Object, Result, object::Property};
use rustc_hash::FxHashSet;

use self::records::{Malformed, Record, Records};
use crate::{
    engine::{exception::throw, utf8::Text},
    text::{clip, count},
};

/// Returns an object for each row, or an array if `options.arrays` is set. For objects, sets `options.names` to
/// their keys in the order of the columns.
pub(super) fn parse<'js>(ctx: Ctx<'js>, text: Text<'js>, options: Object<'js>) -> Result<Array<'js>> {
    let text = &*text.utf8();
    let fail = |Malformed(offset, problem)| {
        let line = lines(&text[..offset]).filter(|line| line.ends_with(['\r', '\n'])).count() + 1;
        throw(&ctx, "SyntaxError", &format!("CSV line {line}: {problem}"))
    };
    let mut start = lines(text).take(options.get("skipLines")?).map(str::len).sum();
    let declared = lines(&text[start..]).next().and_then(|line| Some((declared_delimiter(line)?, line.len())));
    start += declared.map_or(0, |(_, length)| length);
    let quotes = options.get("quotes")?;
    let delimiter = match options.get::<_, Option<u8>>("delimiter")?.or(declared.map(|(delimiter, _)| delimiter)) {
        Some(delimiter) => delimiter,
        None => delimiter::detect(text, start, quotes).map_err(fail)?,
    };
    let mut records = Records::new(text, start, delimiter, quotes);
    // If the first row has a space after every delimiter, the spaces are layout and not data.
    records.trims = Records::new(text, start, delimiter, quotes).next().is_some_and(|first| {
        first.is_ok_and(|first| {
            first.fields.len() > 1 && first.fields[1..].iter().all(|it| !it.is_quoted && it.text.starts_with(' '))
        })
    });

    let rows = Array::new(ctx.clone())?;
    if options.get("arrays")? {
        for (index, record) in records.enumerate() {
            rows.set(index, record.map_err(fail)?.fields.into_iter().map(|field| field.text).collect::<Vec<_>>())?;
        }
        return Ok(rows);
    }
    let names = match options.get::<_, Option<Vec<String>>>("names")? {
        Some(names) => names.into_iter().map(Some).collect(),
        None => column_names(records.next().unwrap_or(Ok(Record::default())).map_err(fail)?).map_err(fail)?,
    };
    options.set("names", names.iter().flatten().collect::<Vec<_>>())?;
    let keys = names.iter().map(|name| name.as_deref().map(|name| Atom::from_str(ctx.clone(), name)).transpose());
    let (keys, pads) = (keys.collect::<Result<Vec<_>>>()?, options.get("pad")?);
    for (index, record) in records.enumerate() {
        let record = record.and_then(|record| check_row(record, &names, delimiter, pads)).map_err(fail)?;
        let row = Object::new(ctx.clone())?;
        for (column, key) in keys.iter().enumerate().filter_map(|(column, key)| Some((column, key.clone()?))) {
            // Defining, unlike assigning, treats `__proto__` as an ordinary name.
            let text = record.fields.get(column).map_or("", |field| &field.text);
            row.prop(key, Property::from(text).writable().enumerable().configurable())?;
        }
        rows.set(index, row)?;
    }
    Ok(rows)
}

/// The lines of `text` with their endings. Old Mac files end them with a bare CR.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' })
}

/// Reads Excel's `sep=;` line.
fn declared_delimiter(line: &str) -> Option<u8> {
    let line = line.trim_end_matches(['\r', '\n']);
    let unquoted = line.strip_prefix('"').and_then(|line| line.strip_suffix('"')).unwrap_or(line);
    match unquoted.as_bytes().split_at_checked(4)? {
        (start, &[delimiter]) if start.eq_ignore_ascii_case(b"sep=") => Some(delimiter),
        _ => None,
    }
}

/// Reads the header's names. `None` stands for a column without a name, whose fields must all be empty.
fn column_names(header: Record) -> std::result::Result<Vec<Option<String>>, Malformed> {
    let mut names: Vec<_> = header
        .fields
        .into_iter()
        .map(|field| if field.is_quoted { field.text } else { field.text.trim().to_owned() })
        .map(|name| Some(name).filter(|name| !name.is_empty()))
        .collect();
    // Exports of data frames and pivot tables leave the first column unnamed. That column gets the key "".
    if let [first @ None, Some(_), ..] = &mut names[..] {
        *first = Some(String::new());
    }
    let mut seen = FxHashSet::default();
    match names.iter().flatten().find(|name| !seen.insert(*name)) {
        None => Ok(names),
        Some(name) => Err(Malformed(
            header.offset,
            format!(
                "two columns are named {:?}. Pass {{ header: false }} to get every row as an array",
                clip(name, 60)
            ),
        )),
    }
}

/// Refuses a row that would lose a value, or that is too short unless `pads` is set.
fn check_row(
    record: Record,
    names: &[Option<String>],
    delimiter: u8,
    pads: bool,
) -> std::result::Result<Record, Malformed> {
    let is_named = |column: usize| names.get(column).is_some_and(Option::is_some);
    let named_width = names.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    let lost = (0..).zip(&record.fields).find(|(column, field)| !is_named(*column) && !field.text.trim().is_empty());
    let (problem, remedy) = match lost {
        Some((column, field)) => (
            format!("field {} ({:?}) has no name", column + 1, clip(&field.text, 40)),
            "{ header: false } to get arrays",
        ),
        None if record.fields.len() < named_width && !pads => {
            (format!("the row has only {}", count(record.fields.len(), "field")), "{ pad: true } to fill short rows")
        }
        None => return Ok(record),
    };
    let header: Vec<_> = names.iter().map(|name| name.as_deref().unwrap_or_default()).collect();
    Err(Malformed(
        record.offset,
        format!(
            "{problem}. Split at {:?}, the header is {}. Pass {{ skipLines }} if that is a title, {{ delimiter }} if \
             the split is wrong, or {remedy}",
            char::from(delimiter).to_string(),
            clip(&format!("{header:?}"), 200),
        ),
    ))
}
