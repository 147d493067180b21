//! Which servers to use, and how.

use std::{collections::BTreeMap, fmt, path::PathBuf, time::Duration};

use crate::{limits::Limits, tool::NamePatterns};

/// One upstream MCP server.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerConfig {
    /// Names the toolset, and each tool as `mcp__<name>__<tool>`.
    pub name: String,
    /// How to reach the server.
    pub transport: Transport,
    /// Text to keep out of logs, errors and descriptions, beside the values of `env` and `headers`.
    pub secrets: Vec<String>,
    /// How to log in, if the server asks for OAuth. `None` turns that off, and so does an `Authorization` header.
    pub oauth: Option<OAuthOptions>,
    pub(crate) filter: ToolFilter,
    /// The files that `ptc login` must be given to find this server.
    pub(crate) files: Vec<PathBuf>,
}

/// How to [log in](super::Login) to a server. The default suits a server that registers its clients itself.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OAuthOptions {
    /// The id of a client that was registered beforehand.
    pub client_id: Option<String>,
    /// That client's secret, if it has one.
    pub client_secret: Option<String>,
    /// The scopes to ask for, in place of those that the server names.
    pub scopes: Vec<String>,
    /// Where the browser is sent afterwards. Default: a free port on loopback.
    pub redirect_uri: Option<String>,
    /// The only authorization server to accept.
    pub issuer: Option<String>,
    /// Whether to get tokens with the client's id and secret alone, without a user.
    pub client_credentials: bool,
}

impl fmt::Debug for OAuthOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuthOptions").field("scopes", &self.scopes).finish_non_exhaustive()
    }
}

/// Which of a server's tools to use, as valid globs over the server's own names. The default uses all.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct ToolFilter {
    /// Globs, each with whether it enables or disables the tools that it matches. The last matching glob decides.
    pub(crate) rules: Vec<(String, bool)>,
    /// A tool must also match a glob in each of these lists.
    pub(crate) lists: Vec<Vec<String>>,
}

impl ToolFilter {
    pub(super) fn compile(&self) -> impl Fn(&str) -> bool + use<> {
        let compile = |globs: &[String]| NamePatterns::new(globs).expect("the globs are valid");
        let rules: Vec<_> =
            self.rules.iter().map(|(glob, enables)| (compile(std::slice::from_ref(glob)), *enables)).collect();
        let lists: Vec<_> = self.lists.iter().map(|list| compile(list)).collect();
        move |name| {
            rules.iter().rfind(|(glob, _)| glob.matches(name)).is_none_or(|(_, enables)| *enables)
                && lists.iter().all(|list| list.matches(name))
        }
    }
}

impl ServerConfig {
    /// Creates a server's configuration with an empty list of `secrets`.
    pub fn new(name: impl Into<String>, transport: Transport) -> Self {
        let (oauth, filter) = (Some(OAuthOptions::default()), ToolFilter::default());
        Self { name: name.into(), transport, secrets: Vec::new(), oauth, filter, files: Vec::new() }
    }
}

impl fmt::Debug for ServerConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerConfig").field("name", &self.name).finish_non_exhaustive()
    }
}

/// How to reach a server.
#[derive(Clone, PartialEq, Eq)]
pub enum Transport {
    /// A child process that speaks on its standard input and output.
    Stdio {
        /// The program, which is looked up in `PATH` and never passed to a shell.
        command: String,
        /// Its arguments.
        args: Vec<String>,
        /// Variables beside the few that are inherited: path, home, locale, temp, proxy, certificates and desktop.
        env: BTreeMap<String, String>,
        /// Its working directory, if not the host's.
        cwd: Option<PathBuf>,
    },
    /// Streamable HTTP.
    Http {
        /// The endpoint.
        url: String,
        /// Sent with every request.
        headers: BTreeMap<String, String>,
    },
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdio { env, .. } => f.debug_struct("Stdio").field("env", &env.keys()).finish_non_exhaustive(),
            Self::Http { headers, .. } => {
                f.debug_struct("Http").field("headers", &headers.keys()).finish_non_exhaustive()
            }
        }
    }
}

/// What applies to every upstream server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UpstreamOptions {
    /// Tools whose calls may overlap although they lack `readOnlyHint`.
    pub parallel: NamePatterns,
    /// Tools that change nothing although they lack `readOnlyHint`.
    pub read_only: NamePatterns,
    /// Tools whose calls never overlap, whatever their hints and `parallel` say.
    pub exclusive: NamePatterns,
    /// The size of the largest tool result that a server's message must be able to hold. Default: that of
    /// [`Limits::value_bytes`].
    pub value_bytes: usize,
    /// Time for a server to start and list its tools. Default: 120 s.
    pub startup_timeout: Duration,
    /// The time limit of one call. Waiting for another exclusive call counts, but waiting for approval does not.
    /// Default: that of [`Limits::timeout`].
    pub call_timeout: Duration,
}

impl UpstreamOptions {
    /// The longest message to read. A result often carries its data twice, once with its quotes escaped.
    pub(super) fn message_bytes(&self) -> usize {
        const ROOM_FOR_TOOL_LISTS: usize = 16 << 20;
        self.value_bytes.saturating_mul(3).max(ROOM_FOR_TOOL_LISTS)
    }
}

impl Default for UpstreamOptions {
    fn default() -> Self {
        Self {
            parallel: NamePatterns::default(),
            read_only: NamePatterns::default(),
            exclusive: NamePatterns::default(),
            value_bytes: Limits::default().value_bytes,
            startup_timeout: Duration::from_secs(120),
            call_timeout: Limits::default().timeout,
        }
    }
}
