//! The Model Context Protocol, in both directions: [`Upstreams`] brings the tools of MCP servers into a
//! [`Registry`](crate::Registry), and [`Gateway`] offers a [`Runtime`](crate::Runtime) to MCP clients.

pub use crate::{
    gateway::{Gateway, HttpGateway, HttpOptions, User},
    sources::mcp::{
        Login, LoginError, OAuthOptions, PendingLogin, ServerConfig, ServerState, ServerStatus, Transport,
        UpstreamOptions, Upstreams, add_saved,
    },
};
