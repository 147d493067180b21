//! Configuration files: JSON with comments, YAML or TOML, including an MCP client's own file.
//!
//! ```no_run
//! use ptc_host::{Registry, config::Config};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let (builder, upstreams) = Config::load(["mcp.json"])?.start(&Registry::new());
//! let runtime = builder.build()?;
//! upstreams.settled().await;
//! println!("{}", runtime.session().run("return Object.keys(tools)").await.output);
//! upstreams.shutdown().await;
//! # Ok(())
//! # }
//! ```

mod clients;
mod error;
mod field;
mod limits;
mod load;
mod rules;
mod server;
mod settings;
mod storage;
mod tree;
mod units;
mod users;
mod variables;

pub use error::ConfigError;
pub(crate) use limits::merge_limits;
pub use settings::{Config, UnsupportedServer};
pub use units::{UnitError, parse_duration, parse_size};
