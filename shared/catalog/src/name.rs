use unicode_normalization::UnicodeNormalization;

/// Tables and columns match in any letter case, so each is looked up by this folded form of its name.
pub fn name_key(name: &str) -> String {
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_lowercase().nfc().collect() }
}
