//! The host's changes to scopes.

use std::time::Duration;

use futures_util::FutureExt;

use super::{
    Result,
    hooks::call_tool,
    protocol::{self, ScopeChange},
};
use crate::tool::{Access, NamePatterns, Registry, Tool, ToolSpec, Toolset};

pub(super) struct Scope {
    /// Where the host's tools go.
    pub(super) tools: Registry,
    /// What sessions see. In the runtime's own scope, the configuration's rules lie between the two.
    pub(super) view: Registry,
}

impl Scope {
    pub(super) fn inner(&self) -> Self {
        let scope = self.view.scope();
        Self { tools: scope.clone(), view: scope }
    }

    pub(super) fn apply(&self, change: ScopeChange) -> Result<()> {
        let ScopeChange { remove, add, toolsets, hide, only, direct, mode } = change;
        // The globs are checked first, so that a refused change leaves the scope as it was.
        for globs in [&hide, &only, &direct].into_iter().flatten() {
            NamePatterns::new(globs)?;
        }
        self.tools.replace(remove.iter().map(String::as_str), add.into_iter().map(tool))?;
        for protocol::Toolset { name, description, instructions } in toolsets {
            self.tools.describe_toolset(Toolset { instructions, ..Toolset::new(name, description) });
        }
        hide.into_iter().try_for_each(|globs| self.view.hide(globs))?;
        only.into_iter().try_for_each(|globs| self.view.only(globs))?;
        direct.into_iter().try_for_each(|globs| self.view.set_direct(globs))?;
        mode.into_iter().for_each(|mode| self.view.set_mode(mode));
        Ok(())
    }
}

fn tool(definition: protocol::Tool) -> Tool {
    let protocol::Tool { key, name, description, input_schema, output_schema, access, timeout_ms, toolset } =
        definition;
    let spec = ToolSpec { output_schema, toolset, ..ToolSpec::new(name, description, input_schema) };
    let tool = match key {
        Some(key) => Tool::from_body(spec, move |arguments, call| call_tool(key, arguments, call).boxed()),
        None => Tool::external(spec),
    };
    let tool = tool.access(access.unwrap_or(Access::Exclusive));
    match timeout_ms {
        Some(timeout) => tool.timeout(Duration::from_millis(timeout)),
        None => tool,
    }
}
