//! `ptc embed`, and the types that are generated for its clients.

mod generated;
