//! Prints the model of a seed, with its propositions and a formula in a comment: `random_model 7 [faulty]`.

use heddle_testing::{random_faulty_model, random_formula, random_model};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let seed = arguments.next().ok_or("usage: random_model SEED [faulty]")?.parse()?;
    let model = if arguments.next().is_some() { random_faulty_model(seed) } else { random_model(seed) };
    print!("{}", model.text);
    println!("// propositions: {}", model.propositions.join(", "));
    println!("// formula: {}", random_formula(seed, &model.propositions, false));
    Ok(())
}
