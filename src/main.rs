fn main() -> std::process::ExitCode {
    promptscope::cli::main()
}
