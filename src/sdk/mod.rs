//! Schemas as TypeScript, the presentations of the SDK, and `tool_help`.
