//! The globals that Node has and QuickJS lacks.
