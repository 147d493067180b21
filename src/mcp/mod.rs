//! MCP: upstream servers as tools, and the gateway.
