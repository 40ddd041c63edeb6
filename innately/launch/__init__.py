"""The command line and the public functions: settings in, a run folder and a result out."""
