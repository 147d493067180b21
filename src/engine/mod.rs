//! QuickJS.

mod globals;
