//! What is stored: the saved table, and the temporary file that slow readers are served from.

mod spill_file;
pub mod state;

pub use spill_file::SpillFile;
