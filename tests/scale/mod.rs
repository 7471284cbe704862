//! What only large tables and networks meet: work that is shared out or skipped, and the end of the memory.

mod daemons;
mod memory;
mod searches;
