//! Schemas and texts that are made to break a generator.

use fastrand::Rng;
use ptc_host::{
    Tool, ToolSpec,
    sdk::{HelpQuery, Presentation},
};
use serde_json::{Map, Value, json};

use super::{assert_text, object, registry, sdk_with, tool};

/// Every text that is made from `tools`, the declarations last, on a stack of 2 MiB.
fn texts(tools: Vec<Tool>) -> Vec<String> {
    let write = move || {
        let tools = registry(tools);
        let presentations = [
            Presentation::Full,
            Presentation::Selective,
            Presentation::Signatures,
            Presentation::Reads,
            Presentation::Catalog,
            Presentation::Names,
        ];
        let sdks = presentations.map(|it| sdk_with(&tools, |options| options.presentation = Some(it)));
        let names = tools.catalog().tools().iter().map(|tool| tool.name().to_owned()).collect();
        let queries = [HelpQuery { names, query: Some("x".into()), ..HelpQuery::default() }, HelpQuery::default()];
        let instructions = sdks.iter().map(|sdk| sdk.model_input().instructions);
        instructions.chain(queries.map(|query| sdks[0].help(&query).unwrap())).chain([sdks[0].declarations()]).collect()
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(write).unwrap().join().unwrap()
}

/// The full SDK of a tool with this schema, once every text is found to be in proportion to the schema.
fn in_proportion(schema: Value) -> String {
    let most = 20_000 + 10 * schema.to_string().len();
    let mut texts = texts(vec![tool("t", "", schema)]);
    assert!(texts.iter().all(|text| text.len() < most), "{:?}", texts.iter().map(String::len).collect::<Vec<_>>());
    texts.swap_remove(0)
}

fn reference(n: usize) -> Value {
    json!({ "$ref": format!("#/$defs/D{n}") })
}

/// `length` definitions, each made from a reference to the next.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let mut definitions: Map<_, _> = (0..length).map(|n| (format!("D{n}"), link(reference(n + 1)))).collect();
    definitions.insert(format!("D{length}"), json!({ "const": "the end" }));
    json!({ "properties": { "start": reference(0) }, "$defs": definitions })
}

fn nest(levels: usize, inner: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..levels).fold(inner, |inner, _| wrap(inner))
}

#[test]
fn long_chains_and_exponential_fan_out_are_complete_and_small() {
    let links: [fn(Value) -> Value; 5] = [
        |next| next,
        |next| object(json!({ "a": next, "b": next, "c": next })),
        |next| json!({ "anyOf": [next, { "items": next }] }),
        |next| json!({ "allOf": [next, { "properties": { "a": next } }] }),
        |next| json!({ "prefixItems": [next, next], "description": "Twice." }),
    ];
    for link in links {
        assert_text(&in_proportion(chain(1000, link)), &["the end"], &[]);
    }
}

#[test]
fn deep_nesting_is_cut_off() {
    let repeated_kind = |inner| json!({ "type": ["object", "object"], "properties": { "a": inner } });
    assert_text(&in_proportion(nest(200, json!({ "const": "the end" }), repeated_kind)), &["a?:unknown"], &["the end"]);
}

#[test]
fn the_tallest_types_fit_the_stack() {
    let level = |inner| json!({ "type": ["array", "string"], "items": inner, "allOf": [{ "const": 1 }], "nullable": true, "title": "T" });
    for levels in [4, 23, 63] {
        in_proportion(chain(8, |next| nest(levels, next, level)));
    }
}

#[test]
fn a_type_that_is_made_of_itself_is_unknown() {
    let definitions = json!({
        "D0": { "anyOf": [object(json!({ "p": reference(1) })), reference(1)] },
        "D1": { "anyOf": [reference(0), { "type": "string" }] },
    });
    let text = in_proportion(json!({ "properties": { "x": reference(0) }, "$defs": definitions }));
    assert_text(&text, &["type D0=unknown"], &[]);
}

#[test]
fn no_text_leaves_its_comment_or_string() {
    for end in ["\n", "\r", "\u{2028}", "\u{2029}", "\u{85}"] {
        let evil = format!("a */ \"{end}ESCAPED{end}```{end}");
        let field = json!({ "description": evil, "default": evil, "pattern": evil, "format": evil, "enum": [evil] });
        let mut schema = object(json!({ &evil: field, "titled": { "title": evil } }));
        schema["patternProperties"] = json!({ &evil: true });
        let mut texts = texts(vec![tool("a\u{2028}ESCAPED", &evil, schema).toolset(&evil)]);
        assert_text(&texts.pop().unwrap(), &["a *\\/"], &["* a */"]);
        for text in texts {
            assert_text(&text, &["ESCAPED"], &[&format!("{end}ESCAPED")]);
            assert!(text.split(end).filter(|line| line.starts_with("```")).count() <= 2, "{text}");
        }
    }
}

/// Any keyword with any value, well-formed or not.
fn random_schema(rng: &mut Rng, depth: usize) -> Value {
    let scalars = json!([
        null,
        true,
        false,
        0,
        -1.5,
        "",
        "object",
        "array",
        "integer",
        "#",
        "#/$defs/D0",
        "#/$defs/D1",
        "#/items",
        "#/%",
        "é/*",
        ["a", "a", 1],
        ["object", "null"],
        [],
        {}
    ]);
    if depth == 0 {
        return rng.choice(scalars.as_array().unwrap()).unwrap().clone();
    }
    let keywords = "type $ref $ref enum const required title description nullable minItems maxItems minimum format \
                    pattern $id $anchor | items additionalItems additionalProperties not then | properties \
                    patternProperties | anyOf oneOf allOf prefixItems items";
    let groups: Vec<Vec<&str>> = keywords.split('|').map(|group| group.split_whitespace().collect()).collect();
    let member = |_| {
        let (group, is_malformed) = (rng.usize(..groups.len()), rng.u8(..10) == 0);
        let keyword = *rng.choice(&groups[group]).unwrap();
        let mut inner = || random_schema(rng, depth - 1);
        match group {
            _ if group == 0 || is_malformed => (keyword, random_schema(rng, 0)),
            1 => (keyword, inner()),
            2 => (keyword, json!({ "a": inner(), "é": inner() })),
            _ => (keyword, json!([inner(), inner()])),
        }
    };
    (0..3).map(member).collect()
}

#[test]
fn random_schemas_give_valid_syntax_and_the_same_text_each_time() {
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let mut schema = || {
            let mut schema = random_schema(&mut rng, 3);
            schema["$defs"] = json!({ "D0": random_schema(&mut rng, 2), "D1": random_schema(&mut rng, 2) });
            schema
        };
        let tools = ["a", "b-c", "new"].map(|name| {
            let mut spec = ToolSpec::new(name, "", schema());
            spec.output_schema = Some(schema());
            Tool::external(spec)
        });
        let written = texts(tools.to_vec());
        for text in &written[..6] {
            assert_parses(text.split_once("```ts\n").unwrap().1.strip_suffix("```\n").unwrap());
        }
        written[6..].iter().for_each(|text| assert_parses(text));
        assert_eq!(written, texts(tools.into_iter().rev().collect()), "seed {seed}");
    }
}

#[track_caller]
fn assert_parses(code: &str) {
    use swc_ecma_parser::{Parser, StringInput, Syntax};
    let end = swc_common::BytePos(u32::try_from(code.len()).unwrap());
    let input = StringInput::new(code, swc_common::BytePos(0), end);
    let mut parser = Parser::new(Syntax::Typescript(Default::default()), input, None);
    let errors: Vec<_> = parser.parse_module().err().into_iter().chain(parser.take_errors()).collect();
    assert!(errors.is_empty(), "{errors:?} in:\n{code}");
}
