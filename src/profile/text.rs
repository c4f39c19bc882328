//! Text output for every view. It avoids `core::fmt`, which would bring panics into the archive.

use core::fmt;

use super::statistics::{Estimate, scale};

/// Receives valid UTF-8.
pub type Output<'a> = &'a mut dyn FnMut(&[u8]);

/// Runs `write` with an [`Output`] that goes to `formatter`.
pub fn write_to_formatter(
    formatter: &mut fmt::Formatter<'_>,
    write: impl FnOnce(Output<'_>),
) -> fmt::Result {
    let mut result = Ok(());
    write(&mut |bytes| {
        result =
            result.and_then(|()| formatter.write_str(str::from_utf8(bytes).unwrap_or_default()))
    });
    result
}

/// Writes `value` with a decimal point before its last `decimal_count` digits.
#[inline(never)]
pub fn write_number(output: Output<'_>, value: u64, decimal_count: u32) {
    let digit_count = value.checked_ilog10().unwrap_or(0).max(decimal_count) + 1;
    for position in (0..digit_count).rev() {
        output(&[b'0'
            + (value
                .checked_div(10_u64.wrapping_pow(position))
                .unwrap_or(0)
                % 10) as u8]);
        if position == decimal_count && position != 0 {
            output(b".");
        }
    }
}

/// Calls `visit` with each character of `name` as it is shown, and its width in columns. Control
/// characters, invalid UTF-8 and `delimiter` are shown as `\xNN`, one for each byte.
#[inline(never)]
pub fn write_escaped(name: &[u8], delimiter: u8, visit: &mut dyn FnMut(&[u8], usize)) {
    let mut remaining = name;
    while let Some((&first_byte, after_first)) = remaining.split_first() {
        let (bytes, after) = remaining
            .split_at_checked(first_byte.leading_ones().max(1) as usize)
            .unwrap_or_default();
        match decode_character(bytes)
            .filter(|_| first_byte != delimiter)
            .and_then(get_width)
        {
            Some(width) => {
                visit(bytes, width);
                remaining = after;
            }
            None => {
                let to_hex = |digit: u8| b"0123456789abcdef"[usize::from(digit % 16)];
                visit(
                    &[b'\\', b'x', to_hex(first_byte / 16), to_hex(first_byte)],
                    4,
                );
                remaining = after_first;
            }
        }
    }
}

/// Decodes one UTF-8 sequence, whose length agrees with its first byte.
fn decode_character(bytes: &[u8]) -> Option<char> {
    let (&first_byte, rest) = bytes.split_first()?;
    let append =
        |code: u32, &byte: &u8| (byte & 0xC0 == 0x80).then(|| code << 6 | u32::from(byte & 0x3F));
    let code = rest.iter().try_fold(
        u32::from(first_byte) & 0x7F >> first_byte.leading_ones(),
        append,
    )?;
    char::from_u32(code)
        .filter(|character| character.len_utf8() == bytes.len() && first_byte & 0xC0 != 0x80)
}

/// Returns `None` for a character that would break a line or reorder it.
fn get_width(character: char) -> Option<usize> {
    match u32::from(character) {
        ..0x20 | 0x7F..0xA0 | 0x2028..=0x202E | 0x2066..=0x2069 => None,
        // Combining diacritical marks.
        0x300..0x370 => Some(0),
        // The main blocks of East Asian wide characters and emoji.
        0x1100..0x1160
        | 0x2E80..0xA4D0
        | 0xAC00..0xD7A4
        | 0xF900..0xFB00
        | 0xFF01..0xFF61
        | 0x1F300..0x40000 => Some(2),
        _ => Some(1),
    }
}

/// Writes rows of one name and several right-aligned cells. Its methods are out of line, which saves
/// kilobytes of the archive.
pub struct TableWriter<'a> {
    pub output: Output<'a>,
    pub name_width: usize,
}

impl TableWriter<'_> {
    /// No line is longer than this, unless a count has more than ten digits.
    pub const MAX_LINE_WIDTH: usize = 100;
    const EMPTY_NAME: &'static [u8] = b"(none)";

    #[inline(never)]
    pub fn measure_name(name: &[u8]) -> usize {
        let mut total_width = 0;
        write_escaped(
            if name.is_empty() {
                Self::EMPTY_NAME
            } else {
                name
            },
            0,
            &mut |_, width| total_width += width,
        );
        total_width
    }

    #[inline(never)]
    pub fn write_spaces(&mut self, count: usize) {
        (0..count).for_each(|_| (self.output)(b" "));
    }

    /// `column` is the number of columns that the row already has. A name that does not fit its column
    /// is not shortened: the cells go on the next line.
    #[inline(never)]
    pub fn write_name(&mut self, name: &[u8], mut column: usize) {
        write_escaped(
            if name.is_empty() {
                Self::EMPTY_NAME
            } else {
                name
            },
            0,
            &mut |bytes, width| {
                if column + width > Self::MAX_LINE_WIDTH {
                    self.end_line();
                    column = 0;
                }
                (self.output)(bytes);
                column += width;
            },
        );
        if column > self.name_width {
            self.end_line();
            column = 0;
        }
        self.write_spaces(self.name_width - column);
    }

    pub fn end_line(&mut self) {
        (self.output)(b"\n");
    }

    /// Writes what `write` produces, right-aligned in `width` columns, after at least one space.
    #[inline(never)]
    fn write_cell(&mut self, width: usize, write: &dyn Fn(Output<'_>)) {
        let mut length = 0;
        write(&mut |bytes| length += bytes.len());
        self.write_spaces(width.saturating_sub(length).max(1));
        write(self.output);
    }

    #[inline(never)]
    pub fn write_text(&mut self, text: &[u8], width: usize) {
        self.write_cell(width, &|output| output(text));
    }

    #[inline(never)]
    pub fn write_quantity(
        &mut self,
        prefix: &[u8],
        value: u64,
        decimal_count: u32,
        unit: &[u8],
        width: usize,
    ) {
        self.write_cell(width, &|output| {
            output(prefix);
            write_number(output, value, decimal_count);
            output(unit);
        });
    }

    #[inline(never)]
    pub fn write_share(&mut self, part: u64, whole: u64, width: usize) {
        self.write_quantity(
            b"",
            scale(2_000, part, whole.max(1)).div_ceil(2),
            1,
            b"%",
            width,
        );
    }

    /// Writes `ns` in a unit of its own, so that a short time does not show as zero. It has three
    /// decimals, or fewer if there would be more than `max_digit_count` digits.
    #[inline(never)]
    pub fn write_time(&mut self, prefix: &[u8], ns: u64, max_digit_count: u32, width: usize) {
        let (mut value, mut decimal_count, unit) = match ns {
            ..1_000 => (ns, 0, b" ns"),
            1_000..1_000_000 => (ns, 3, b" us"),
            1_000_000..1_000_000_000 => (ns / 1_000, 3, b" ms"),
            _ => (ns / 1_000_000, 3, b" s "),
        };
        while decimal_count > 0 && value >= 10_u64.wrapping_pow(max_digit_count) {
            (value, decimal_count) = (value / 10, decimal_count - 1);
        }
        self.write_quantity(prefix, value, decimal_count, unit, width);
    }

    pub fn write_estimate(&mut self, estimate: &Estimate, max_digit_count: u32, width: usize) {
        self.write_time(
            if estimate.is_upper_bound { b"<" } else { b"" },
            estimate.ns,
            max_digit_count,
            width,
        );
    }

    pub fn write_upper_bound_note(&mut self) {
        (self.output)(b"< marks an upper bound: the zone was not sampled, and reading the clock so often slows it.\n");
    }
}

#[test]
fn names_are_escaped_to_valid_single_line_text() {
    let escape = |name: &[u8]| {
        let mut text = Vec::new();
        write_escaped(name, b';', &mut |bytes, _| text.extend(bytes));
        String::from_utf8(text).unwrap()
    };
    assert_eq!(escape("größe 名前 🦀".as_bytes()), "größe 名前 🦀");
    assert_eq!(escape(b"a\nb;\x1b[0m\0"), r"a\x0ab\x3b\x1b[0m\x00");
    assert_eq!(
        escape(b"\xff\x80\xc0\xaf\xed\xa0\x80\xe5\x90"),
        r"\xff\x80\xc0\xaf\xed\xa0\x80\xe5\x90"
    );
    assert_eq!(TableWriter::measure_name("名前 ö\t".as_bytes()), 10);
}
