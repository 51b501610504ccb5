//! The phones that the synthesiser knows.

/// The articulatory target of a phone, for a vocal tract of average length.
#[derive(Clone, Copy)]
pub(crate) struct Phone {
    pub(crate) name: &'static str,
    /// The first three resonances, in hertz.
    pub(crate) formants: [f64; 3],
    /// The strength of the glottal source.
    pub(crate) voicing: f64,
    /// The strength of the noise source.
    pub(crate) frication: f64,
    /// The centre of the noise, in hertz.
    pub(crate) noise_hz: f64,
}

const fn vowel(name: &'static str, formants: [f64; 3]) -> Phone {
    Phone { name, formants, voicing: 1.0, frication: 0.0, noise_hz: 3000.0 }
}

const fn consonant(
    name: &'static str,
    formants: [f64; 3],
    voicing: f64,
    frication: f64,
    noise_hz: f64,
) -> Phone {
    Phone { name, formants, voicing, frication, noise_hz }
}

pub(crate) const SILENCE: Phone = consonant("sil", [500.0, 1500.0, 2500.0], 0.0, 0.0, 3000.0);

pub(crate) const VOWELS: [Phone; 8] = [
    vowel("iy", [290.0, 2250.0, 2950.0]),
    vowel("ih", [400.0, 1950.0, 2550.0]),
    vowel("eh", [540.0, 1800.0, 2500.0]),
    vowel("ae", [670.0, 1700.0, 2400.0]),
    vowel("aa", [730.0, 1100.0, 2450.0]),
    vowel("ah", [630.0, 1200.0, 2400.0]),
    vowel("uw", [310.0, 900.0, 2250.0]),
    vowel("er", [480.0, 1350.0, 1700.0]),
];

pub(crate) const CONSONANTS: [Phone; 7] = [
    consonant("m", [260.0, 1000.0, 2200.0], 0.4, 0.0, 3000.0),
    consonant("n", [260.0, 1550.0, 2600.0], 0.4, 0.0, 3000.0),
    consonant("l", [360.0, 1100.0, 2800.0], 0.6, 0.0, 3000.0),
    consonant("s", [320.0, 1500.0, 2600.0], 0.0, 1.0, 5500.0),
    consonant("z", [260.0, 1500.0, 2600.0], 0.2, 0.6, 5500.0),
    consonant("sh", [320.0, 1850.0, 2700.0], 0.0, 1.0, 3000.0),
    consonant("f", [340.0, 1100.0, 2100.0], 0.0, 0.2, 4500.0),
];
