//! The standard notations of numbers, which patterns and destinations are made of.
//!
//! Lengths of numbers are unpredictable, so a loop over digits stalls on its last branch. These
//! functions build the digits in a register, append all of it and cut off the excess.

const ASCII_ZEROS: u64 = 0x3030_3030_3030_3030;

/// Appends the first `length` of `bytes`, with a copy of fixed size.
#[inline(always)]
pub fn push_first<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// The digits of each number below 10⁴, one to a byte, the leading one lowest.
static FOUR_DIGITS: [u32; 10_000] = {
    let mut table = [0; 10_000];
    let mut n = 0;
    while n < 10_000 {
        table[n as usize] = (n / 1000) | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
        n += 1;
    }
    table
};

/// The same for a number below 10⁸.
#[inline(always)]
fn eight_digits(number: u32) -> u64 {
    u64::from(FOUR_DIGITS[number as usize / 10_000])
        | u64::from(FOUR_DIGITS[number as usize % 10_000]) << 32
}

/// Appends a number in decimal.
#[inline(always)]
pub fn push_decimal(out: &mut Vec<u8>, number: impl Into<u64>) {
    let number = number.into();
    if number >= 100_000_000 {
        return push_long_decimal(out, number);
    }
    let digits = eight_digits(number as u32);
    let leading_zeros = (digits | 1 << 56).trailing_zeros() / 8;
    push_first(
        out,
        &((digits | ASCII_ZEROS) >> (leading_zeros * 8)).to_le_bytes(),
        8 - leading_zeros as usize,
    );
}

#[inline(never)]
fn push_long_decimal(out: &mut Vec<u8>, number: u64) {
    push_decimal(out, number / 100_000_000);
    out.extend_from_slice(
        &(eight_digits((number % 100_000_000) as u32) | ASCII_ZEROS).to_le_bytes(),
    );
}

/// Reads an AS number in a notation of RFC 5396: `13335` or `1.10`, with or without `AS`.
pub fn parse_asn(text: &str) -> Option<u32> {
    let text = text.trim();
    let digits = text
        .split_at_checked(2)
        .filter(|(head, _)| head.eq_ignore_ascii_case("as"))
        .map_or(text, |(_, rest)| rest);
    match digits.trim_start().split_once('.') {
        Some((high, low)) => {
            Some(u32::from(high.parse::<u16>().ok()?) << 16 | u32::from(low.parse::<u16>().ok()?))
        }
        None => digits.trim_start().parse().ok(),
    }
}

/// Appends bytes in hex, with colons between them.
pub fn push_octets(out: &mut Vec<u8>, octets: &[u8]) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    for &octet in octets {
        out.extend_from_slice(&[digit(octet >> 4), digit(octet & 15), b':']);
    }
    out.truncate(out.len() - octets.len().min(1));
}

/// Text from a router, short and safe to put in a log or a terminal.
pub fn printable(bytes: &[u8]) -> String {
    const MOST_CHARACTERS: usize = 255;
    let is_safe = |c: char| c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric();
    let text = String::from_utf8_lossy(bytes);
    let trimmed = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    trimmed
        .chars()
        .take(MOST_CHARACTERS)
        .map(|c| if is_safe(c) { c } else { ' ' })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = b">".to_vec();
        write(&mut out);
        String::from_utf8(out).unwrap().split_off(1)
    }

    #[test]
    fn numbers_equal_the_standard_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        let edges = (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]);
        let random = (0..200_000).map(|_| rng.u64(..) >> rng.u32(..64));
        for number in (0..20_000).chain(edges).chain(random).chain([u64::MAX]) {
            assert_eq!(written(|out| push_decimal(out, number)), number.to_string());
        }
    }
}
