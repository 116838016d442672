# Links no simulator.
detsim_test(real_model_test SOURCES tests/backfill_test.cc LINK detsim::backfill detsim::real)
