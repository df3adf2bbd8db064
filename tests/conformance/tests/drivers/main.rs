//! Tests the CUDA and HIP drivers, and the CUDA stand-in, directly through the `Driver` trait. The
//! tests cover the prelude of the driver's dialect, its limits, its streams and its failures.

#![cfg(any(feature = "cuda", feature = "cuda-stand-in", feature = "hip"))]

mod bench;
mod checks;
#[cfg(any(feature = "cuda", feature = "hip"))]
mod failures;
#[cfg(any(feature = "cuda", feature = "hip"))]
mod flaky;

macro_rules! on_driver {
    ($module:ident, $driver:ty $(, $number:literal)?) => {
        on_driver! {
            $module, $driver $(, $number)?: a_shuffle_reaches_every_lane_of_the_wavefront
            shuffles_and_barriers_sum_a_group one_wavefront_may_shuffle_while_the_others_end
            atomics_lose_no_update the_largest_parameter_arrives_whole
            an_adopted_stream_shares_its_order a_failed_compilation_gives_the_log
            timestamps_of_two_streams_have_one_clock
        }
    };
    ($module:ident, $driver:ty $(, $number:literal)?: $($test:ident)*) => {
        mod $module {
            $(
                space_device::spaces! {
                    Failing = unsafe($number, crate::flaky::Flaky<$driver>);
                    device FailingSpace = "Failing";
                }

                #[test]
                fn each_call_fails_in_turn() {
                    crate::failures::run::<Failing, $driver>();
                }

                #[test]
                fn another_process_compiles_for_the_tuner() {
                    use space_device::Driver;

                    let driver = crate::bench::Bench::<$driver>::new().driver;
                    let answer = driver.compile_apart("#error the log has this");
                    let error = answer.expect("the process answers").unwrap_err();
                    assert!(error.to_string().contains("the log has this"), "{error}");
                }
            )?

            mod driver {$(
                #[test]
                fn $test() {
                    crate::checks::$test(&crate::bench::Bench::<$driver>::new());
                }
            )*}
        }
    };
}

#[cfg(feature = "cuda")]
on_driver!(cuda, space_cuda::CudaDriver, 200);
#[cfg(feature = "cuda-stand-in")]
on_driver!(cuda_stand_in, granum_cuda_stand_in::StandInDriver);
#[cfg(feature = "hip")]
on_driver!(hip, space_hip::HipDriver, 201);
