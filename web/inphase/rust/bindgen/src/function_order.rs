//! Reorders a module's functions so that it compresses better.
//!
//! Much of a Rust module is near copies of generic functions, which wasm-bindgen leaves scattered.

use std::convert::Infallible;

use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, FunctionSection, Module};
use wasmparser::{CodeSectionReader, FunctionSectionReader, Parser, Payload, TypeRef};

use crate::similarity;

/// Returns the same module, with functions that are alike beside each other.
pub fn group_alike(wasm: &[u8]) -> Result<Vec<u8>, Error> {
    let mut module = Module::new();
    Order::new(wasm)?.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}

struct Order {
    /// For each place in the new code section, the place in the old one.
    old_places: Vec<usize>,
    /// For each old function index, the new one. Imported functions come first, and keep theirs.
    new_indices: Vec<u32>,
}

impl Order {
    fn new(wasm: &[u8]) -> Result<Self, Error> {
        let (mut imported, mut bodies) = (0, Vec::new());
        for payload in Parser::new(0).parse_all(wasm) {
            match payload? {
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        imported += usize::from(matches!(import?.ty, TypeRef::Func(_)));
                    }
                }
                Payload::CodeSectionEntry(body) => bodies.push(body.as_bytes()),
                _ => {}
            }
        }
        let old_places = similarity::order(&bodies);
        let mut new_indices: Vec<u32> = (0..(imported + bodies.len()) as u32).collect();
        for (new, &old) in old_places.iter().enumerate() {
            new_indices[imported + old] = (imported + new) as u32;
        }
        Ok(Self { old_places, new_indices })
    }
}

impl Reencode for Order {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Result<u32, Error> {
        Ok(self.new_indices[old as usize])
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: FunctionSectionReader<'_>,
    ) -> Result<(), Error> {
        let types = section.into_iter().collect::<Result<Vec<_>, _>>()?;
        for &place in &self.old_places {
            functions.function(types[place]);
        }
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: CodeSectionReader<'_>,
    ) -> Result<(), Error> {
        let bodies = section.into_iter().collect::<Result<Vec<_>, _>>()?;
        for place in self.old_places.clone() {
            self.parse_function_body(code, bodies[place].clone())?;
        }
        Ok(())
    }
}
