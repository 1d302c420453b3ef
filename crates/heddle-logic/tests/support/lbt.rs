//! LBT's prefix syntax, such as `G i p0 F p1`.

use heddle_logic::Formula;

/// `None` unless the text is exactly one formula.
pub fn parse(text: &str) -> Option<Formula> {
    let mut operands: Vec<Formula> = Vec::new();
    for word in text.split_whitespace().rev() {
        let mut operand = || operands.pop().map(Box::new);
        let formula = match word {
            "t" => Formula::True,
            "f" => Formula::False,
            "!" => Formula::Not(operand()?),
            "X" => Formula::Next(operand()?),
            "G" => Formula::Always(operand()?),
            "F" => Formula::Eventually(operand()?),
            "&" => Formula::And(operand()?, operand()?),
            "|" => Formula::Or(operand()?, operand()?),
            "i" => Formula::Implies(operand()?, operand()?),
            "e" => Formula::Equivalent(operand()?, operand()?),
            "^" => Formula::Not(Box::new(Formula::Equivalent(operand()?, operand()?))),
            "U" => Formula::Until(operand()?, operand()?),
            "W" => Formula::WeakUntil(operand()?, operand()?),
            "V" | "R" => Formula::Release(operand()?, operand()?),
            "M" => {
                let (left, right) = (Formula::Not(operand()?), Formula::Not(operand()?));
                Formula::Not(Box::new(Formula::WeakUntil(Box::new(left), Box::new(right))))
            }
            _ => Formula::Atom(word.strip_prefix('p')?.parse().ok()?),
        };
        operands.push(formula);
    }
    operands.pop().filter(|_| operands.is_empty())
}
