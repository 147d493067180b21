//! `ptc embed`, and the types that are generated for its clients. The packages' tests cover each request.

mod generated;
mod stdio;
