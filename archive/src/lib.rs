//! What is stored: the saved table, the past, and the temporary file that slow readers are served from.

mod fields;
pub mod past;
mod spill_file;
pub mod state;

pub use fields::BadRecord;
pub use spill_file::SpillFile;
