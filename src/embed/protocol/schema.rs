//! The JSON Schema of the protocol.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::{FromHost, ToHost};
use crate::{
    failure::ErrorKind,
    tool::{Access, CallStatus, ErrorCode, Mode, Need},
};

/// The JSON Schema of every message's header. `$defs` holds `FromHost`, `ToHost` and the types inside them.
pub fn schema() -> Value {
    let mut generator = SchemaGenerator::default();
    let messages = [generator.subschema_for::<FromHost>(), generator.subschema_for::<ToHost>()];
    json!({ "$schema": generator.settings().meta_schema, "anyOf": messages, "$defs": generator.definitions() })
}

/// Describes one of the library's enums. A new variant stops the build here, because it changes the protocol.
macro_rules! names {
    ($type:ident: $($variant:ident),+) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                let _ = |value: Self| match value { $(Self::$variant)|+ => () };
                let names = [$(Self::$variant),+];
                json_schema!({ "type": "string", "enum": names })
            }
        }
    };
}

names!(Access: ReadOnly, Parallel, Exclusive);
names!(CallStatus: Ok, Error, NotStarted, Interrupted, Unknown, Pending);
names!(ErrorCode: UnknownTool, InvalidArgs, Denied, ToolError, InvalidOutput, Timeout, Aborted, AbortedBeforeDispatch);
names!(ErrorKind: Syntax, Preflight, Exception, Timeout, Memory, Limit, Stalled, Diverged, Aborted, Crashed);
names!(Mode: Native, Ptc, Both);
names!(Need: Approval, Result);
