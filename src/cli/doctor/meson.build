cli_sources += files('binary.c', 'doctor.c', 'exam.c', 'kernel.c', 'libraries.c',
                     'matching.c', 'patient.c', 'running.c', 'system.c')
