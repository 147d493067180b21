//! The conversions for one API and one set of tools.

use std::{collections::HashMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize, de::IntoDeserializer};
use serde_json::{Value, json};

use super::{
    anthropic::Anthropic,
    chat::Chat,
    dialect::{Dialect, Output, items, leave_unfinished},
    history::{ANTHROPIC, OPENAI, drop_old_images},
    reply::{Reply, ReplyError, Stop},
    responses::Responses,
};
use crate::{
    executor::{Arguments, CallResult, ToolCall},
    schema::portable,
    sdk::{ModelInput, ToolDefinition},
    tool::Aliases,
};

/// A model provider's API. It parses from, and prints as, its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Api {
    /// OpenAI Chat Completions, which DeepSeek and local servers speak too.
    Chat,
    /// OpenAI Responses.
    Responses,
    /// Anthropic Messages.
    Anthropic,
}

impl Api {
    /// Where requests go, after a base URL that usually ends in `/v1`.
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
            Self::Anthropic => "/messages",
        }
    }

    fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Chat => &Chat,
            Self::Responses => &Responses,
            Self::Anthropic => &Anthropic,
        }
    }

    /// The size of the largest image that the API accepts, in bytes of base64.
    fn image_bytes(self) -> usize {
        if self == Self::Anthropic { 5 << 20 } else { 20 << 20 }
    }
}

impl FromStr for Api {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Writes requests and results, and reads replies, for one [`Api`] and one set of tools.
///
/// It serialises, so that a conversation can go on in another process with the same prompt and aliases.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adapter {
    api: Api,
    system: String,
    tools: Vec<Value>,
    names: Aliases,
    /// The aliases of top-level argument names that the API would refuse, by tool name.
    keys: HashMap<String, Aliases>,
    shows_images: bool,
}

impl Adapter {
    /// Converts the tools in `input`. A name that the API would refuse gets an alias, which [`reply`](Self::reply)
    /// maps back.
    pub fn new(api: Api, input: ModelInput) -> Self {
        let names = Aliases::new(input.tools.iter().map(|tool| &*tool.name), "_-");
        let mut keys = HashMap::new();
        let convert = |ToolDefinition { name, description, input_schema }| {
            let mut input_schema = portable(&input_schema);
            let alias = names.alias(&name);
            let renamed = (api == Api::Anthropic).then(|| alias_keys(&mut input_schema));
            keys.extend(renamed.filter(|keys| !keys.is_empty()).map(|keys| (name, keys)));
            api.dialect().tool(ToolDefinition { name: alias, description, input_schema })
        };
        let tools = input.tools.into_iter().map(convert).collect();
        Self { api, system: input.instructions, tools, names, keys, shows_images: true }
    }

    /// Puts your own `text` at the start of the system prompt.
    #[must_use]
    pub fn system(self, text: &str) -> Self {
        Self { system: format!("{text}\n\n{}", self.system).trim().into(), ..self }
    }

    /// Replaces each image in a result with a note, for a model that reads only text.
    #[must_use]
    pub fn text_only(self) -> Self {
        Self { shows_images: false, ..self }
    }

    /// The API that this adapter speaks.
    pub fn api(&self) -> Api {
        self.api
    }

    /// The `tools` of a request, for a caller that writes its own.
    pub fn tools(&self) -> &[Value] {
        &self.tools
    }

    /// A user's message, for the history.
    pub fn user(&self, text: &str) -> Value {
        json!({ "role": "user", "content": text })
    }

    /// The body of a request, to which you may add fields. The system prompt is not part of `history`.
    /// If the history has more images than the API takes, the request has notes in place of the oldest.
    pub fn request(&self, model: &str, history: &[Value]) -> Value {
        let mut request = self.api.dialect().request(model, &self.system, &self.tools, history);
        if let Some(messages) = request.get_mut(if self.api == Api::Responses { "input" } else { "messages" }) {
            drop_old_images(messages, if self.api == Api::Anthropic { &ANTHROPIC } else { &OPENAI });
        }
        request
    }

    /// Like [`request`](Self::request), but asks for a streamed response, which a [`ReplyStream`](super::ReplyStream)
    /// reads.
    pub fn stream_request(&self, model: &str, history: &[Value]) -> Value {
        let mut request = self.request(model, history);
        let fields = request.as_object_mut().expect("a request is an object");
        if self.api == Api::Chat {
            fields.shift_insert(0, "stream_options".into(), json!({ "include_usage": true }));
        }
        fields.shift_insert(0, "stream".into(), true.into());
        request
    }

    /// Reads the body of a response that was not streamed.
    pub fn reply(&self, response: &Value) -> Result<Reply, ReplyError> {
        if let Some(error) = ReplyError::reported_in(response) {
            return Err(error);
        }
        let mut reply = self.api.dialect().reply(response)?;
        reply.calls.iter_mut().for_each(|call| self.restore_names(call));
        if let Some(last) = reply.calls.last_mut().filter(|_| matches!(reply.stop, Stop::Truncated | Stop::Refused)) {
            leave_unfinished(&mut last.arguments);
        }
        Ok(reply)
    }

    /// What to append to the history for the results of one reply's calls.
    pub fn results(&self, results: &[CallResult]) -> Vec<Value> {
        let image_bytes = self.shows_images.then(|| self.api.image_bytes());
        let outputs: Vec<_> = results.iter().map(|result| Output::new(result, image_bytes)).collect();
        if outputs.is_empty() { Vec::new() } else { self.api.dialect().results(&outputs) }
    }

    fn restore_names(&self, call: &mut ToolCall) {
        call.name = self.names.original(&call.name);
        if let (Some(keys), Arguments::Value(Value::Object(fields))) = (self.keys.get(&call.name), &mut call.arguments)
        {
            *fields = std::mem::take(fields).into_iter().map(|(key, value)| (keys.original(&key), value)).collect();
        }
    }
}

/// Renames the top-level keys of a [`portable`] schema that Anthropic refuses, such as `$filter` and `ids[]`.
fn alias_keys(schema: &mut Value) -> Aliases {
    let properties = std::mem::take(schema["properties"].as_object_mut().expect("a portable schema has properties"));
    let aliases = Aliases::new(properties.keys().map(String::as_str), "_.-");
    schema["properties"] = properties.into_iter().map(|(key, property)| (aliases.alias(&key), property)).collect();
    if let Some(required) = schema.get_mut("required") {
        *required = items(required).iter().filter_map(Value::as_str).map(|key| aliases.alias(key)).collect();
    }
    aliases
}
