//! Writes the protocol's types in TypeScript and Python, and checks that the packages hold them.

use std::{fmt::Write, fs, path::Path};

use ptc_host::embed::{VERSION, schema};
use serde_json::Value;

const NOTICE: &str = "Generated from src/embed/protocol by `PTC_GENERATE=1 cargo test --test it embed::generated`.";

#[test]
fn the_packages_hold_the_current_types() {
    let types = types();
    for (file, text) in [
        ("packages/node/src/protocol.ts", typescript(&types)),
        ("packages/python/src/ptc_host/_protocol.py", python(&types)),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
        if std::env::var_os("PTC_GENERATE").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == text, "{file} is stale. {NOTICE}");
    }
}

/// Every named type. Each variant of a tagged union gets a name, and comes before its union.
fn types() -> Vec<(String, Value)> {
    let (mut plain, mut unions) = (Vec::new(), Vec::new());
    for (name, mut definition) in schema()["$defs"].as_object().unwrap().clone() {
        let Some(Value::Array(variants)) = definition.get_mut("oneOf") else {
            plain.push((name, definition));
            continue;
        };
        let suffix = if name.ends_with("Host") { "Message" } else { &name };
        for variant in variants {
            let words = variant["properties"]["type"]["const"].as_str().unwrap().split('_');
            let name = words.map(|word| word[..1].to_uppercase() + &word[1..]).collect::<String>() + suffix;
            plain.push((name.clone(), std::mem::replace(variant, serde_json::json!({ "$ref": name }))));
        }
        unions.push((name, definition));
    }
    [plain, unions].concat()
}

/// How a language spells types.
struct Syntax {
    /// For `string`, `integer`, `number`, `boolean` and any value.
    scalars: [&'static str; 5],
    literal: fn(&[String]) -> String,
    list: fn(String) -> String,
    map: fn(String) -> String,
}

const TYPESCRIPT: Syntax = Syntax {
    scalars: ["string", "number", "number", "boolean", "unknown"],
    literal: |values| values.join(" | "),
    list: |item| format!("{item}[]"),
    map: |item| format!("Record<string, {item}>"),
};

const PYTHON: Syntax = Syntax {
    scalars: ["str", "int", "float", "bool", "Any"],
    literal: |values| format!("Literal[{}]", values.join(", ")),
    list: |item| format!("list[{item}]"),
    map: |item| format!("dict[str, {item}]"),
};

impl Syntax {
    /// `null` is left out: it is never sent to a host, and a host can omit the field instead.
    fn spell(&self, schema: &Value) -> String {
        if let Some(reference) = schema["$ref"].as_str() {
            return reference.trim_start_matches("#/$defs/").into();
        }
        if let Some(options) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
            let options = options.iter().filter(|option| option["type"] != "null");
            return options.map(|option| self.spell(option)).collect::<Vec<_>>().join(" | ");
        }
        if let Some(values) = schema["enum"].as_array().cloned().or(schema.get("const").map(|one| vec![one.clone()])) {
            return (self.literal)(&values.iter().map(Value::to_string).collect::<Vec<_>>());
        }
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("string") => self.scalars[0].into(),
            Some("integer") => self.scalars[1].into(),
            Some("number") => self.scalars[2].into(),
            Some("boolean") => self.scalars[3].into(),
            Some("array") => (self.list)(self.spell(&schema["items"])),
            Some("object") => (self.map)(self.spell(&schema["additionalProperties"])),
            _ => self.scalars[4].into(),
        }
    }
}

/// An object's fields, with `type` first, each with whether it is required.
fn fields(schema: &Value) -> Option<Vec<(&String, &Value, bool)>> {
    let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
    let fields = schema["properties"].as_object()?.iter().map(|(name, field)| (name, field, is_required(name)));
    let mut fields: Vec<_> = fields.collect();
    fields.sort_by_key(|(name, ..)| *name != "type");
    Some(fields)
}

fn comment(schema: &Value, before: &str, after: &str) -> String {
    schema["description"]
        .as_str()
        .map(|text| format!("{before}{}{after}\n", text.replace('\n', " ")))
        .unwrap_or_default()
}

fn typescript(types: &[(String, Value)]) -> String {
    let mut text = format!("// {NOTICE}\n\nexport const VERSION = {VERSION};\n");
    for (name, schema) in types {
        write!(text, "\n{}", comment(schema, "/** ", " */")).unwrap();
        let Some(fields) = fields(schema) else {
            writeln!(text, "// prettier-ignore\nexport type {name} = {};", TYPESCRIPT.spell(schema)).unwrap();
            continue;
        };
        writeln!(text, "export interface {name} {{").unwrap();
        for (name, field, required) in fields {
            let (comment, mark) = (comment(field, "  /** ", " */"), if required { "" } else { "?" });
            writeln!(text, "{comment}  {name}{mark}: {};", TYPESCRIPT.spell(field)).unwrap();
        }
        text += "}\n";
    }
    text
}

fn python(types: &[(String, Value)]) -> String {
    let mut text = format!(
        "# {NOTICE}\n# ruff: noqa\n# fmt: off\n\nfrom __future__ import annotations\n\n\
         from typing import Any, Literal, TypeAlias\n\nfrom typing_extensions import NotRequired, TypedDict\n\n\
         VERSION = {VERSION}\n"
    );
    for (name, schema) in types {
        let Some(fields) = fields(schema) else {
            writeln!(text, "\n{}{name}: TypeAlias = {}", comment(schema, "# ", ""), PYTHON.spell(schema)).unwrap();
            continue;
        };
        write!(text, "\nclass {name}(TypedDict):\n{}", comment(schema, "    \"\"\"", "\"\"\"")).unwrap();
        for (name, field, required) in fields {
            let spelt = if required { PYTHON.spell(field) } else { format!("NotRequired[{}]", PYTHON.spell(field)) };
            writeln!(text, "{}    {name}: {spelt}", comment(field, "    # ", "")).unwrap();
        }
    }
    text
}
