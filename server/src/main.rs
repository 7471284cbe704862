//! The `ribstream` binary.

/// It reports what it holds, and gives freed pages back to the system from a thread of its own.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() -> std::process::ExitCode {
    ribstream::main()
}
