def pytest_addoption(parser):
    parser.addoption(
        "--share",
        type=float,
        default=0.02,
        help="the share of the training steps and of the windows that both sides use; 1 is the full scores",
    )
