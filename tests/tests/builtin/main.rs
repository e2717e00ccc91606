//! The built-in kinds. What a real server was seen to do is in the scenarios; these tests cover the rest.

mod echo;
mod generation_page;
mod normalize;
mod numbers;
mod scenarios;
mod services;
mod strategic;
mod strategies;
