from tests.monitor.conftest import bed, full_bed, patient_server

__all__ = ["bed", "full_bed", "patient_server"]
