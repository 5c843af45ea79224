//! Numbers as a summary shows them.

/// `value` to so many significant digits; a dash if it is undefined.
pub fn significant(value: f64, digits: usize) -> String {
    let exponent = if value == 0.0 { 0.0 } else { value.abs().log10().floor() };
    if (-4.0..digits.max(7) as f64).contains(&exponent) {
        fixed(value, (digits as f64 - 1.0 - exponent) as usize)
    } else if value.is_nan() {
        fixed(value, 0)
    } else {
        format!("{value:.*e}", digits - 1)
    }
}

/// `value` to so many decimal places; a dash if it is undefined.
pub fn fixed(value: f64, places: usize) -> String {
    if value.is_nan() { "-".into() } else { format!("{value:.places$}") }
}
