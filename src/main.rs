fn main() -> std::process::ExitCode {
    promptscope::main()
}
