/// Puts a valid file in a target's corpus, which libFuzzer reads after its `init`.
pub fn seed(target: &str, file: impl AsRef<[u8]>) {
    let folder = format!("{}/corpus/{target}", env!("CARGO_MANIFEST_DIR"));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(format!("{folder}/valid"), file).unwrap();
}
