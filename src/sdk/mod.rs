//! What a model is told about its tools: the instructions, the TypeScript SDK and `tool_help`.
//!
//! ```
//! use ptc_host::{Registry, Tool, ToolSpec, sdk::Sdk};
//! use serde_json::json;
//!
//! let schema = json!({ "type": "object", "properties": { "city": { "type": "string" } }, "required": ["city"] });
//! let tools = Registry::new();
//! tools.add(Tool::external(ToolSpec::new("weather", "Current weather.", schema)))?;
//!
//! let sdk = Sdk::new(tools.catalog(), Default::default());
//! assert!(sdk.model_input().instructions.contains("weather(args:{city:string}):Promise<unknown>"));
//! # Ok::<(), ptc_host::RegistryError>(())
//! ```

mod directory;
mod documentation;
mod fit;
mod help;
mod input;
mod layout;
mod modules;
mod options;
mod prompts;
mod prose;
mod reads;
mod search;
mod toolsets;
mod typescript;
mod writer;

pub use documentation::Sdk;
pub use help::{HelpError, HelpFormat, HelpQuery};
pub use input::{ModelInput, SdkStats, ToolDefinition};
pub use options::{Detail, Presentation, SdkOptions, Summary, ToolsetRule};
pub(crate) use prompts::{run_code_spec, tool_help_spec};
