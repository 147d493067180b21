//! Tests of globals.
