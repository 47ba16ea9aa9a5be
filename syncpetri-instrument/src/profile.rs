//! The twin's profile.

/// Where it differs from the user's. None of these changes the profile of a unit under test.
pub(crate) const OVERRIDES: [&str; 4] = [
    // The wrapper optimises these for the workers. The macros' copy is not worth the time.
    "package.syncpetri-model.opt-level=0",
    "package.syncpetri-synthesis.opt-level=0",
    // Build scripts and macros are built once, and nobody debugs them here.
    "build-override.debug=false",
    "build-override.incremental=false",
];

macro_rules! read_settings {
    ($($profile:literal)*) => {
        $(read_settings!($profile: "CODEGEN_UNITS" "DEBUG" "DEBUG_ASSERTIONS" "INCREMENTAL" "LTO"
            "OPT_LEVEL" "OVERFLOW_CHECKS" "RPATH" "SPLIT_DEBUGINFO" "STRIP");)*
    };
    ($profile:literal: $($setting:literal)*) => {
        $(const _: Option<&str> = option_env!(concat!("CARGO_PROFILE_", $profile, "_", $setting));)*
    };
}

// cargo records a profile only as a hash, but it records the value of each variable that a crate
// reads. So we read those that set a profile, and a test that is run without them still gets its twin.
read_settings!("DEV" "TEST" "RELEASE");
const _: Option<&str> = option_env!("CARGO_INCREMENTAL");
const _: Option<&str> = option_env!("CARGO_BUILD_INCREMENTAL");
