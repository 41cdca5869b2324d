/// A run is millions of small values, made on one thread and often freed on another. This allocator
/// takes less time and memory for that than the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    promptscope::main()
}
