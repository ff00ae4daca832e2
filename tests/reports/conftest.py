from tests.monitor.conftest import bed, patient_server

__all__ = ["bed", "patient_server"]
