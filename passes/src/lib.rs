//! Folds that remove casts from SSA code.
