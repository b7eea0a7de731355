#![no_main]

mod any;
