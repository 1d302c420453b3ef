//! Fills in the format of a `printf`.

use heddle_model::Format;

/// A wider field is a slip, and must not fill the memory.
const WIDEST: usize = 1_000;

/// A conversion that is unknown, or has no argument left, stays as it is written.
pub(super) fn format(template: &str, formats: &[Format], values: &[i32]) -> String {
    let mut arguments = values.iter().enumerate();
    let (mut output, mut rest) = (String::new(), template);
    while let Some((plain, tail)) = rest.split_once('%') {
        output.push_str(plain);
        let after =
            tail.trim_start_matches(|character| matches!(character, '0'..='9' | '-' | '+' | ' ' | '#' | '.'));
        let (options, after) = (&tail[..tail.len() - after.len()], after.trim_start_matches(['l', 'h']));
        let letter = after.chars().next().filter(|letter| "diuxXoces".contains(*letter));
        if let Some(letter) = letter
            && let Some((position, &value)) = arguments.next()
        {
            output.push_str(&convert(
                options,
                letter,
                formats.get(position).unwrap_or(&Format::Number),
                value,
            ));
            rest = &after[1..];
        } else {
            output.push('%');
            rest = tail.strip_prefix('%').unwrap_or(tail);
        }
    }
    output + rest
}

fn convert(options: &str, letter: char, format: &Format, value: i32) -> String {
    let sizes = options.trim_start_matches(['-', '+', ' ', '#', '0']);
    let flag = |flag: char| options[..options.len() - sizes.len()].contains(flag);
    let size = |digits: &str| digits.parse().unwrap_or(0).min(WIDEST);
    let (width, precision) = sizes
        .split_once('.')
        .map_or((size(sizes), None), |(width, precision)| (size(width), Some(size(precision))));
    let prefix = match letter {
        'd' | 'i' if value < 0 => "-",
        'd' | 'i' if flag('+') => "+",
        'd' | 'i' if flag(' ') => " ",
        'x' if flag('#') && value != 0 => "0x",
        'X' if flag('#') && value != 0 => "0X",
        'o' if flag('#') && value != 0 => "0",
        _ => "",
    };
    let digits = match precision {
        None if flag('0') && !flag('-') => width.saturating_sub(prefix.len()),
        _ => precision.unwrap_or(0),
    };
    let text = match letter {
        'd' | 'i' => format!("{prefix}{:0digits$}", value.unsigned_abs()),
        'u' => format!("{:0digits$}", value as u32),
        'x' => format!("{prefix}{value:0digits$x}"),
        'X' => format!("{prefix}{value:0digits$X}"),
        'o' => format!("{prefix}{value:0digits$o}"),
        'c' => char::from(value as u8).to_string(),
        _ => format.show(value),
    };
    if flag('-') { format!("{text:<width$}") } else { format!("{text:>width$}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_print_as_in_c() {
        let printed = format(
            "%d %u %x %o %c|%4d|%-4d|%04d|%+d|%#X|%.3ld",
            &[],
            &[-1, -1, 255, 8, 65, 7, 7, -7, 7, 255, 5],
        );
        assert_eq!(printed, "-1 4294967295 ff 10 A|   7|7   |-007|+7|0XFF|005");
    }

    #[test]
    fn symbols_print_by_name() {
        let symbols = Format::Symbols(["nak".to_owned(), "ack".to_owned()].into());
        assert_eq!(format("%e %5s %d %e", &vec![symbols; 4], &[2, 1, 2, 9]), "ack   nak 2 9");
    }

    #[test]
    fn odd_formats_stay_as_written() {
        assert_eq!(format("100%% %é %d %d %", &[], &[1]), "100% %é 1 %d %");
        assert_eq!(format("%99999999d", &[], &[1]).len(), WIDEST);
    }
}
